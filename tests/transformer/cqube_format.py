"""Datasets and pipelines as cQube's clients write them."""

from tests.harness import schema, unique


def register_dataset(service, fields, group_by, function, column, table=None, status=200, **aggregate):
    name, columns = unique("dat"), {"items": {"properties": {"column": column, "table": table}}}
    dataset = {
        "items": {"type": "array", "items": schema(**fields)},
        "group_by": group_by,
        "aggregate": {"properties": {"function": function, "columns": columns, **aggregate}},
    }
    document = {"dataset_name": name, "input": {"properties": {"dataset": {"properties": dataset}}}}
    service.call("POST", "/spec/dataset", document, status=status)
    return name


def add_pipeline(service, event, *datasets, status=200):
    steps = [{"event_name": event, "dataset_name": dataset} for dataset in datasets]
    pipeline = {"pipeline_name": unique(), "pipeline_type": "ingest_to_db", "pipeline": steps}
    return service.call("POST", "/spec/pipeline", pipeline, status=status)["message"]
