"""Writing accepted rows, rejected rows and the reasons for rejection."""
