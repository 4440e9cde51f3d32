"""Specs that a release stored get their views at the first start."""


def test_every_stored_spec_has_a_view_of_its_declared_columns(upgraded):
    for kind in ("event", "dimension", "dataset"):
        specs = upgraded.call("GET", f"/spec/{kind}")["specs"]
        assert specs
        for spec in specs:
            name = spec["table"].removeprefix("ingestion.")
            declared = ", ".join(f'"{column["name"]}"' for column in spec["columns"])
            in_view = upgraded.sql(f'TABLE {kind}s."{name}"')
            in_table = upgraded.sql(f'SELECT {declared} FROM ingestion."{name}"')
            assert sorted(in_view, key=repr) == sorted(in_table, key=repr)


def test_a_new_login_is_granted_the_views_of_stored_specs(upgraded):
    assert "events.attendance" in upgraded.call("POST", "/db_users", {"name": "dashboards"})["views"]
    assert upgraded.call("DELETE", "/db_users/dashboards")["notes"] == []
