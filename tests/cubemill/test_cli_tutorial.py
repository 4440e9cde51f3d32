"""The tutorial's commands work as written, and print what it shows."""

from tests.cubemill.commands import commands_in, follow


def test_tutorial_works_as_written(tmp_path):
    follow(commands_in("docs/tutorial.md"), tmp_path)
