openapi: 3.1.0
info:
  title: Cubemill
  version: 0.1.0
  summary: Schema-validated ingestion into Postgres.
  license: {name: MIT, identifier: MIT}
  description: |
    Register a spec, send records or files to it, run or schedule its pipeline, and read the rows back.

    Press **Authorize** and paste a token. The admin's is `CUBEMILL_ADMIN_TOKEN`, or else in `.cubemill/admin-token`
    in the service's data directory. What lies outside a token's projects answers as if it did not exist.

    Every route also answers under `/api`. Names match in any letter case. Routes that cQube has answer 400 where
    the others answer 404 or 409. Sent to an empty service in the order of `openapi.yaml`, all the examples work
    but that of `/sign-in`, which needs a real code, and those that use a source's or sink's folder, which must exist and be
    allowed. Every reply has an `X-Request-Id`, to find it by in the log.
servers:
  - url: /
security:
  - bearer: []
tags:
  - {name: Specs, description: "What events, dimensions and datasets look like."}
  - {name: Ingestion, description: Sending records and files.}
  - {name: Files, description: "Following, moving and deleting what was sent."}
  - {name: Pipelines, description: "Loading waiting files, now or on a schedule."}
  - {name: Sources, description: "Pulling files and records from elsewhere, now or on a schedule."}
  - {name: Sinks, description: "Sending a query's result to a folder or bucket."}
  - {name: Extractors, description: "Browser steps that fetch files from a site, in versions."}
  - {name: Queries, description: Reading loaded rows.}
  - {name: Access, description: "Tokens, and the log of changes."}
  - {name: Service, description: "Health, metrics and pages."}

paths:
  /spec/event:
    post:
      tags: [Specs]
      operationId: registerEvent
      summary: Register an event
      description: Makes the table `ingestion.<name>` and the pipeline `<name>_pipeline`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/EventSpec"}
            examples:
              cubemill:
                summary: Cubemill's format
                value:
                  event_name: attendance
                  schema:
                    type: object
                    required: [date, school_id, grade, present, marked]
                    properties:
                      date: {type: string, format: date}
                      school_id: {type: string}
                      grade: {type: integer, minimum: 1, maximum: 12}
                      present: {type: integer, minimum: 0}
                      marked: {type: integer, minimum: 0}
              cqube2023:
                summary: cQube's 2023 format
                value:
                  ingestion_type: event
                  event_name: meals
                  input:
                    type: object
                    properties:
                      event:
                        type: array
                        items:
                          type: object
                          required: [school_id, served]
                          properties:
                            school_id: {type: string, shouldnotnull: true}
                            served: {type: integer}
          application/yaml:
            schema: {$ref: "#/components/schemas/EventSpec"}
      responses:
        "200": {$ref: "#/components/responses/SpecSaved"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      tags: [Specs]
      operationId: listEvents
      summary: List events
      responses:
        "200": {$ref: "#/components/responses/Specs"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/dimension:
    post:
      tags: [Specs]
      operationId: registerDimension
      summary: Register a dimension
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/DimensionSpec"}
            examples:
              cubemill:
                summary: Cubemill's format
                value:
                  dimension_name: school
                  key: [school_id]
                  schema:
                    type: object
                    required: [school_id, district]
                    properties:
                      school_id: {type: string}
                      district: {type: string}
              cqubeV5:
                summary: cQube's v5 format
                value:
                  program: subject
                  input:
                    type: object
                    required: [subject_id]
                    properties:
                      subject_id: {type: string, shouldnotnull: true}
          application/yaml:
            schema: {$ref: "#/components/schemas/DimensionSpec"}
      responses:
        "200": {$ref: "#/components/responses/SpecSaved"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      tags: [Specs]
      operationId: listDimensions
      summary: List dimensions
      responses:
        "200": {$ref: "#/components/responses/Specs"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/dataset:
    post:
      tags: [Specs]
      operationId: registerDataset
      summary: Register a dataset
      description: A derived dataset is filled at once from the rows already loaded.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/DatasetSpec"}
            examples:
              derived:
                summary: Derived from an event
                value:
                  dataset_name: attendance_by_district
                  from: attendance
                  join: [{dimension: school, using: school_id}]
                  group_by: [{month: date}, district]
                  measures:
                    total_present: {sum: present}
                    total_marked: {sum: marked}
                    percentage: {percent: [total_present, total_marked]}
              sent:
                summary: Sent ready-made
                value:
                  dataset_name: targets
                  key: [district]
                  schema:
                    type: object
                    properties:
                      district: {type: string}
                      target: {type: number}
          application/yaml:
            schema: {$ref: "#/components/schemas/DatasetSpec"}
      responses:
        "200": {$ref: "#/components/responses/SpecSaved"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      tags: [Specs]
      operationId: listDatasets
      summary: List datasets
      responses:
        "200": {$ref: "#/components/responses/Specs"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/infer:
    post:
      tags: [Specs]
      operationId: inferSpec
      summary: Propose a spec from a file
      description: Stores nothing. `spec` can be posted as it is to `/spec/<ingestion_type>`.
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              allOf:
                - type: object
                  required: [file]
                  properties:
                    file: {$ref: "#/components/schemas/FileContent"}
                    ingestion_type: {$ref: "#/components/schemas/Kind", default: event}
                    ingestion_name: {type: string, description: "By default, taken from the file's name."}
                    keep:
                      type: string
                      description: |
                        Which of `encoding`, `sheet`, `member`, `date_format` and `decimal` the spec's `read` is to
                        keep, separated by commas. The other reading options are always kept.
                - $ref: "#/components/schemas/ReadOptions"
            examples:
              attendance: {$ref: "#/components/examples/AttendanceFile"}
      responses:
        "200":
          description: The proposal.
          content:
            application/json:
              schema:
                type: object
                required: [ingestion_type, spec, total_data_count, notes, choices]
                properties:
                  ingestion_type: {$ref: "#/components/schemas/Kind"}
                  spec:
                    allOf:
                      - $ref: "#/components/schemas/Named"
                      - $ref: "#/components/schemas/SpecDocument"
                  total_data_count: {type: integer}
                  notes: {$ref: "#/components/schemas/Texts"}
                  choices: {$ref: "#/components/schemas/Choices"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/validate:
    post:
      tags: [Ingestion]
      operationId: validateFile
      summary: Validate a file without storing it
      description: >-
        To try a spec that is not registered, an editor sends its document, as JSON, in a further field `spec`.
        `ingestion_name` is then not used. cQube v5's form has `type`, a `grammar` and optionally its `data` instead,
        and needs no spec.
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              anyOf:
                - allOf:
                    - $ref: "#/components/schemas/FileForSpec"
                    - $ref: "#/components/schemas/Overrides"
                    - $ref: "#/components/schemas/ReadOptions"
                - type: object
                  required: [type, grammar]
                  properties:
                    type: {type: string, enum: [event, dimension]}
                    grammar: {$ref: "#/components/schemas/FileContent"}
                    data: {$ref: "#/components/schemas/FileContent"}
            examples:
              attendance: {$ref: "#/components/examples/AttendanceFile"}
      responses:
        "200":
          description: What an upload would do, also where it would fail.
          content:
            application/json:
              schema:
                anyOf:
                  - $ref: "#/components/schemas/DryRun"
                  - $ref: "#/components/schemas/GrammarFindings"
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/csv:
    post:
      tags: [Ingestion]
      operationId: uploadCsv
      summary: Upload a file
      description: |
        The reply comes once the bytes are on disk; the rows are validated afterwards. Follow `status_url` for the
        result. The file may be in any format that Cubemill reads.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody: {$ref: "#/components/requestBodies/Upload"}
      responses:
        "200": {$ref: "#/components/responses/FileAccepted"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/file:
    post:
      tags: [Ingestion]
      operationId: uploadFile
      summary: Upload a file (same as /ingestion/csv)
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody: {$ref: "#/components/requestBodies/Upload"}
      responses:
        "200": {$ref: "#/components/responses/FileAccepted"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/new_programs:
    post:
      tags: [Ingestion]
      operationId: uploadProgram
      summary: Upload a file (cQube v5's name for /ingestion/csv)
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody: {$ref: "#/components/requestBodies/Upload"}
      responses:
        "200": {$ref: "#/components/responses/FileAccepted"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/event:
    post:
      tags: [Ingestion]
      operationId: sendEvents
      summary: Send events as JSON
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [event_name, event]
              properties:
                event_name: {$ref: "#/components/schemas/Name"}
                event: {$ref: "#/components/schemas/Records"}
                program_name: {$ref: "#/components/schemas/ProgramName"}
            example:
              event_name: attendance
              event:
                - {date: "2025-07-02", school_id: "00731", grade: 6, present: 29, marked: 30}
                - {date: "2025-07-02", school_id: "00731", grade: 13, present: 25, marked: 30}
      responses:
        "200": {$ref: "#/components/responses/RecordsAccepted"}
        "400": {$ref: "#/components/responses/RecordsRefused"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/telemetryEvent:
    post:
      tags: [Ingestion]
      operationId: sendTelemetry
      summary: Send events as JSON (cQube v5's other name for /ingestion/event)
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [event_name, event]
              properties:
                event_name: {$ref: "#/components/schemas/Name"}
                event: {$ref: "#/components/schemas/Records"}
            example:
              event_name: attendance
              event: [{date: "2025-07-03", school_id: "00731", grade: 6, present: 27, marked: 30}]
      responses:
        "200": {$ref: "#/components/responses/RecordsAccepted"}
        "400": {$ref: "#/components/responses/RecordsRefused"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/national_programs:
    post:
      tags: [Ingestion]
      operationId: uploadNationalProgram
      summary: Upload a file that is named after its spec (cQube v5)
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              allOf:
                - type: object
                  required: [file]
                  properties:
                    file: {$ref: "#/components/schemas/FileContent"}
                    ingestion_name: {$ref: "#/components/schemas/Name", description: "By default, the file's name up to its first point."}
                - $ref: "#/components/schemas/Overrides"
                - $ref: "#/components/schemas/ReadOptions"
            examples:
              attendance: {$ref: "#/components/examples/AttendanceFile"}
      responses:
        "200": {$ref: "#/components/responses/FileAccepted"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/grammar/{type}:
    get:
      tags: [Specs]
      operationId: listGrammars
      summary: List the schemas of the events or the dimensions (cQube v5)
      parameters:
        - {name: type, in: path, required: true, schema: {type: string, enum: [event, dimension]}, example: event}
      responses:
        "200":
          description: Each spec of that type.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [id, name, schema]
                  properties:
                    id: {$ref: "#/components/schemas/Id"}
                    name: {type: string}
                    schema: {type: object}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/dimension:
    post:
      tags: [Ingestion]
      operationId: sendDimension
      summary: Send a dimension's rows as JSON
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [dimension_name, dimension]
              properties:
                dimension_name: {$ref: "#/components/schemas/Name"}
                dimension: {$ref: "#/components/schemas/Records"}
            example:
              dimension_name: school
              dimension: [{school_id: "00731", district: North}]
      responses:
        "200": {$ref: "#/components/responses/RecordsAccepted"}
        "400": {$ref: "#/components/responses/RecordsRefused"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/dataset:
    post:
      tags: [Ingestion]
      operationId: sendDataset
      summary: Send a ready-made dataset's rows as JSON
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [dataset_name, dataset]
              properties:
                dataset_name: {$ref: "#/components/schemas/Name"}
                dataset:
                  oneOf:
                    - $ref: "#/components/schemas/Records"
                    - type: object
                      required: [items]
                      properties:
                        items: {$ref: "#/components/schemas/Records"}
            example:
              dataset_name: targets
              dataset: {items: [{district: North, target: 92.5}]}
      responses:
        "200": {$ref: "#/components/responses/RecordsAccepted"}
        "400": {$ref: "#/components/responses/RecordsRefused"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/transformer:
    post:
      tags: [Pipelines]
      operationId: addTransformer
      summary: Ask what a spec can feed
      description: Transformers are built in, so this makes nothing. It is here for cQube's clients.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [ingestion_name, operation]
              properties:
                ingestion_name: {$ref: "#/components/schemas/Name"}
                operation: {enum: [dataset, dimension]}
                program: {description: Ignored.}
                key_file: {description: Ignored.}
            example: {ingestion_name: attendance, operation: dataset}
      responses:
        "200":
          description: The tables that the spec feeds.
          content:
            application/json:
              schema:
                type: object
                required: [message, response]
                properties:
                  message: {type: string}
                  response:
                    type: array
                    items:
                      type: object
                      required: [pid, filename]
                      properties:
                        pid: {type: integer}
                        filename: {type: string}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/pipeline:
    post:
      tags: [Pipelines]
      operationId: addPipeline
      summary: Add a pipeline
      description: |
        Every spec has the pipeline `<name>_pipeline` already. Add one to load several specs under one name, or to give
        a dataset in cQube's format its event.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Pipeline"}
            example:
              pipeline_name: nightly
              pipeline_type: ingest_to_db
              pipeline: [{event_name: attendance, dataset_name: attendance_by_district}]
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      tags: [Pipelines]
      operationId: listPipelines
      summary: List pipelines
      responses:
        "200":
          description: Every pipeline.
          content:
            application/json:
              schema:
                type: object
                required: [pipelines]
                properties:
                  pipelines:
                    type: array
                    items:
                      $ref: "#/components/schemas/Pipeline"
                      required: [loads]
                      properties:
                        loads: {$ref: "#/components/schemas/Texts", description: The specs whose files it loads.}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/pipeline:
    post:
      tags: [Pipelines]
      operationId: runPipeline
      summary: Load waiting files now
      description: Answers when the run ends, or after 30 seconds with the status `running`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [pipeline_name]
              properties:
                pipeline_name: {$ref: "#/components/schemas/Name"}
            examples:
              dimension: {value: {pipeline_name: school_pipeline}}
              event: {value: {pipeline_name: attendance_pipeline}}
      responses:
        "200":
          description: The run.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Message"
                  - $ref: "#/components/schemas/Run"
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/runs:
    get:
      tags: [Pipelines]
      operationId: listRuns
      summary: List runs, newest first
      parameters:
        - {name: pipeline_name, in: query, schema: {type: string}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/RunStatus"}}
        - {name: idle, in: query, schema: {type: boolean}, description: Whether the run found nothing to load.}
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page of runs.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [runs]
                properties:
                  runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/runs/{run_id}:
    get:
      tags: [Pipelines]
      operationId: getRun
      summary: Get a run
      parameters:
        - {name: run_id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}, example: 1}
      responses:
        "200":
          description: The run.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Run"
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/schedule:
    post:
      tags: [Pipelines]
      operationId: setSchedule
      summary: Set or change a pipeline's schedule
      description: A schedule that is paused stays paused.
      parameters:
        - $ref: "#/components/parameters/ScheduleVersion"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [scheduled_at]
              anyOf: [{required: [pipeline_name]}, {required: [processor_group_name]}]
              properties:
                pipeline_name: {$ref: "#/components/schemas/Name"}
                processor_group_name: {$ref: "#/components/schemas/Name", description: "cQube v5: a pipeline or a spec."}
                scheduled_at: {$ref: "#/components/schemas/ScheduledAt"}
                timezone: {type: string, description: "An IANA name. By default, `CUBEMILL_TIMEZONE` or UTC."}
            example: {pipeline_name: nightly, scheduled_at: "0 0 19 ? * MON-FRI", timezone: Asia/Kolkata}
      responses:
        "200": {$ref: "#/components/responses/Scheduled"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      tags: [Pipelines]
      operationId: listSchedules
      summary: List schedules
      responses:
        "200":
          description: Every schedule.
          content:
            application/json:
              schema:
                type: object
                required: [schedules, default_timezone]
                properties:
                  default_timezone: {type: string, description: That of a new schedule which gives none.}
                  schedules: {type: array, items: {$ref: "#/components/schemas/Schedule"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/change-state:
    post:
      tags: [Pipelines]
      operationId: changeState
      summary: Stop or start a processor group (cQube v5)
      description: It pauses or resumes the pipeline's schedule. If there is none, `RUNNING` starts one run.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [processor_group_name, state]
              properties:
                processor_group_name: {$ref: "#/components/schemas/Name"}
                state: {type: string, enum: [RUNNING, STOPPED]}
            example: {processor_group_name: nightly, state: STOPPED}
      responses:
        "200":
          description: The state has changed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Message"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/schedule/{name}/pause:
    put:
      tags: [Pipelines]
      operationId: pauseSchedule
      summary: Pause a schedule
      parameters:
        - $ref: "#/components/parameters/PipelineName"
      responses:
        "200": {$ref: "#/components/responses/Scheduled"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/schedule/{name}/resume:
    put:
      tags: [Pipelines]
      operationId: resumeSchedule
      summary: Resume a schedule
      parameters:
        - $ref: "#/components/parameters/PipelineName"
      responses:
        "200": {$ref: "#/components/responses/Scheduled"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/schedule/{name}:
    delete:
      tags: [Pipelines]
      operationId: removeSchedule
      summary: Remove a schedule
      parameters:
        - $ref: "#/components/parameters/PipelineName"
        - $ref: "#/components/parameters/ScheduleVersion"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/s3:
    post:
      tags: [Pipelines]
      operationId: scheduleShipping
      summary: Move archived or failed files to a bucket on a schedule
      description: For admins. The bucket is `CUBEMILL_ARCHIVE_URL`. Posting again changes the schedule.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [scheduled_type, scheduled_at]
              properties:
                scheduled_type: {type: string, description: "`Archive` or `Error`, in any letter case."}
                scheduled_at: {type: string, description: A cron expression.}
                timezone: {type: string, description: "An IANA name. By default, `CUBEMILL_TIMEZONE` or UTC."}
            example: {scheduled_type: Archive, scheduled_at: "0 0 2 * * ?"}
      responses:
        "200":
          description: The files are scheduled.
          content:
            application/json:
              schema:
                type: object
                required: [message, next_runs]
                properties:
                  message: {type: string}
                  next_runs: {type: array, items: {type: string, format: date-time}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/s3/{scheduled_type}:
    delete:
      tags: [Pipelines]
      operationId: stopShipping
      summary: Stop moving archived or failed files to a bucket
      description: For admins. Files that have been moved stay in the bucket.
      parameters:
        - {name: scheduled_type, in: path, required: true, schema: {type: string}, example: Archive}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/pipeline/{name}:
    delete:
      tags: [Pipelines]
      operationId: removePipeline
      summary: Remove a pipeline
      description: A spec's own pipeline is deleted only with the spec.
      parameters:
        - $ref: "#/components/parameters/PipelineName"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /query:
    post:
      tags: [Queries]
      operationId: query
      summary: Read a table's rows
      parameters:
        - $ref: "#/components/parameters/ExportFormat"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Query"}
            examples:
              all: {summary: A dataset, value: {name: attendance_by_district}}
              filtered:
                summary: Chosen columns and rows
                value:
                  name: attendance
                  columns: [date, school_id, present]
                  where: [{column: grade, operator: ">=", value: 6}]
                  sort: [{column: date, direction: desc}]
                  limit: 2
              summary:
                summary: A summary that no dataset defines
                value:
                  name: attendance
                  join: [{dimension: school}]
                  group_by: [district, {month: date}]
                  measures: {present: {sum: present}, typical: {median: present}}
      responses:
        "200": {$ref: "#/components/responses/Rows"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /query/{name}:
    get:
      tags: [Queries]
      operationId: queryByUrl
      summary: Read a table's rows by URL
      description: Takes the keys of `POST /query` as parameters. Each list has a short form, and may also be JSON.
      parameters:
        - $ref: "#/components/parameters/DatasetName"
        - $ref: "#/components/parameters/ExportFormat"
        - {name: columns, in: query, schema: {type: string}, description: "Such as `district,percentage`."}
        - {name: where, in: query, schema: {type: string}, description: "An expression, such as `grade >= 6`."}
        - {name: sort, in: query, schema: {type: string}, description: "Such as `district,percentage:desc`."}
        - {name: limit, in: query, schema: {type: integer, minimum: 1}}
        - {name: cursor, in: query, schema: {type: string}}
        - {name: replaced, in: query, schema: {type: boolean}}
        - {name: timezone, in: query, schema: {type: string}}
        - {name: join, in: query, schema: {type: string}, description: "Such as `school`, or `school:school_id`."}
        - {name: group_by, in: query, schema: {type: string}, description: "Such as `district,month(date)`."}
        - {name: measures, in: query, schema: {type: string}, description: "Such as `total=sum(present),count(*)`."}
        - {name: year_starts, in: query, schema: {type: integer, minimum: 1, maximum: 12}}
      responses:
        "200": {$ref: "#/components/responses/Rows"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/event/{name}/coverage:
    get:
      tags: [Queries]
      operationId: getCoverage
      summary: Count who has not reported
      description: For an event with `expect`. To list them, query its `view`.
      parameters:
        - $ref: "#/components/parameters/EventName"
        - name: period
          in: query
          description: A date in the period. By default, the latest period in which reports are due.
          schema: {type: string, format: date}
      responses:
        "200":
          description: How the period's reports stand.
          content:
            application/json:
              schema:
                type: object
                required: [view, columns, period, expected, missing]
                properties:
                  view: {type: string}
                  columns: {$ref: "#/components/schemas/Texts", description: Those that describe who must report.}
                  period: {type: [string, "null"], format: date, description: Null if no reports have been due yet.}
                  expected: {type: integer}
                  missing: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/file-status:
    get:
      tags: [Files]
      operationId: fileStatus
      summary: Find files by name or pid, oldest first
      description: Give `pid`, or `filename` (or its alias `file_name`). The parameters may be in a body instead.
      parameters:
        - {name: pid, in: query, schema: {$ref: "#/components/schemas/Id"}}
        - {name: filename, in: query, schema: {type: string}, example: attendance.csv}
        - $ref: "#/components/parameters/IngestionType"
        - $ref: "#/components/parameters/IngestionName"
      responses:
        "200":
          description: The matching files.
          content:
            application/json:
              schema:
                type: object
                required: [response]
                properties:
                  response: {type: array, minItems: 1, items: {$ref: "#/components/schemas/File"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    put:
      tags: [Files]
      operationId: moveFile
      summary: Set a file's status manually
      description: The fields may be in the query instead.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [ingestion_type, ingestion_name, status]
              anyOf: [{required: [file_name]}, {required: [filename]}]
              properties:
                file_name:
                  type: string
                  description: The uploaded name, the system name, or `<ingestion_name>.csv` for all of the spec's files.
                filename: {type: string, description: An alias of `file_name`.}
                ingestion_type: {$ref: "#/components/schemas/Kind"}
                ingestion_name: {$ref: "#/components/schemas/Name"}
                status:
                  type: string
                  description: |
                    `Processing` (with any suffix) holds a waiting file for an outside tool, and `Uploaded` hands it back.
                    `Completed` (with any suffix), `Ready_to_archive` or `Archived` has it loaded and archived.
            example: {file_name: attendance.csv, ingestion_type: event, ingestion_name: attendance, status: Completed}
      responses:
        "200":
          description: The status has been set.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Message"
                required: [ready_to_archive]
                properties:
                  ready_to_archive: {type: boolean, description: Whether its rows are now loaded.}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/files:
    get:
      tags: [Files]
      operationId: listFiles
      summary: List files, newest first
      parameters:
        - $ref: "#/components/parameters/IngestionType"
        - $ref: "#/components/parameters/IngestionName"
        - {name: file_name, in: query, schema: {type: string}, description: The uploaded name or the system name.}
        - {name: file_status, in: query, schema: {$ref: "#/components/schemas/FileStatus"}, description: "`status` is an alias."}
        - {name: sender, in: query, schema: {type: string}}
        - {name: since, in: query, schema: {$ref: "#/components/schemas/Moment"}}
        - {name: until, in: query, schema: {$ref: "#/components/schemas/Moment"}}
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page of files.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [files]
                properties:
                  files: {type: array, items: {$ref: "#/components/schemas/File"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/overview:
    get:
      tags: [Files]
      operationId: overview
      summary: Summarise recent days, the backlog and the latest failures
      parameters:
        - {name: days, in: query, schema: {type: integer, minimum: 1, maximum: 366, default: 30}}
        - {name: timezone, in: query, schema: {type: string}, description: "The days are this zone's. By default, `CUBEMILL_TIMEZONE` or UTC."}
      responses:
        "200":
          description: The overview.
          content:
            application/json:
              schema:
                type: object
                required: [days, backlog, failed_files, failures]
                properties:
                  days:
                    type: array
                    description: By the day received, oldest first. Deleted files are left out.
                    items:
                      type: object
                      required: [day, files, accepted, rejected]
                      properties:
                        day: {type: string, format: date}
                        files: {type: integer}
                        accepted: {type: integer}
                        rejected: {type: integer}
                  backlog:
                    type: object
                    description: What has been accepted but not yet loaded.
                    required: [files, rows, oldest]
                    properties:
                      files: {type: integer}
                      rows: {type: integer}
                      oldest:
                        anyOf:
                          - $ref: "#/components/schemas/File"
                          - type: "null"
                  failed_files: {type: integer, description: How many files failed in the period.}
                  failures: {type: array, description: The latest five of them., items: {$ref: "#/components/schemas/File"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/files/{pid}/errors:
    get:
      tags: [Files]
      operationId: listErrors
      summary: List why rows were rejected
      parameters:
        - $ref: "#/components/parameters/Pid"
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page of errors. A row may have several.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [errors]
                properties:
                  errors: {type: array, items: {$ref: "#/components/schemas/RowFault"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/files/{pid}/rejected:
    get:
      tags: [Files]
      operationId: listOpenRows
      summary: List the rejected rows that are still to be corrected
      parameters:
        - $ref: "#/components/parameters/Pid"
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page of the rows that `errors.csv` holds.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [rows]
                properties:
                  rows:
                    type: array
                    items:
                      type: object
                      required: [row, cells, surplus, reasons]
                      properties:
                        row: {type: string, description: Its `_row`.}
                        cells: {type: object, additionalProperties: {type: [string, "null"]}}
                        surplus: {type: [string, "null"], description: Its `_surplus`.}
                        reasons: {type: string, description: Its `_errors`.}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/files/{pid}/warnings:
    get:
      tags: [Files]
      operationId: listWarnings
      summary: List the accepted rows that break a rule which only warns
      parameters:
        - $ref: "#/components/parameters/Pid"
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page of warnings. A row may have several.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [warnings]
                properties:
                  warnings: {type: array, items: {$ref: "#/components/schemas/RowFault"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/files/{pid}/faults:
    get:
      tags: [Files]
      operationId: groupFaults
      summary: Count a file's errors by column and rule
      parameters:
        - $ref: "#/components/parameters/Pid"
      responses:
        "200":
          description: The groups.
          content:
            application/json:
              schema:
                type: object
                required: [faults]
                properties:
                  faults: {$ref: "#/components/schemas/FaultGroups"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/files/{pid}/errors.csv:
    get:
      tags: [Files]
      operationId: downloadErrors
      summary: Download the open rejected rows
      parameters:
        - $ref: "#/components/parameters/Pid"
      responses:
        "200":
          description: The rows with their reasons, ready to correct and upload.
          content:
            text/csv:
              schema: {type: string}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/files/{pid}/errors.xlsx:
    get:
      tags: [Files]
      operationId: downloadErrorsWorkbook
      summary: Download the open rejected rows as a workbook
      parameters:
        - $ref: "#/components/parameters/Pid"
      responses:
        "200":
          description: The rows with their reasons, ready to correct and upload. Every cell is text.
          content:
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
              schema: {type: string, format: binary}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/files/{pid}/reingest:
    post:
      tags: [Files]
      operationId: reingestFile
      summary: Validate a kept original again
      description: >-
        Makes a new file, validated against the current spec, which replaces this one when it loads. The body may be
        the `options` of one of the file's `choices`, which closes its question. A deleted file is loaded again, under
        its own pid and with its corrections if nothing about it has changed.
      parameters:
        - $ref: "#/components/parameters/Pid"
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/ReadOptions"
                - $ref: "#/components/schemas/Overrides"
            example: {date_format: "%Y-%m-%d"}
      responses:
        "200": {$ref: "#/components/responses/FileAccepted"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ingestion/files/{pid}:
    parameters:
      - $ref: "#/components/parameters/Pid"
    get:
      tags: [Files]
      operationId: getFile
      summary: Get a file's entry
      responses:
        "200":
          description: The file.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/File"
                required: [loads, next]
                properties:
                  loads:
                    enum: [on_arrival, on_schedule, on_request, null]
                    description: What will load it. Null unless it waits for a run or is in one.
                  next: {type: [string, "null"], description: The same in words.}
                  undo:
                    type: [object, "null"]
                    description: What deleting it would do. Null if the caller cannot.
                    required: [takes_out, brings_back]
                    additionalProperties:
                      type: array
                      items:
                        type: object
                        properties:
                          pid: {type: integer}
                          file_name: {type: [string, "null"], description: Null if the caller may not see the file.}
                          rows: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      tags: [Files]
      operationId: deleteFile
      summary: Delete a file and its rows
      description: >-
        Every table is then as if the file had never been sent: its corrections go too, and the files that it replaced
        come back.
      parameters:
        - {name: purge, in: query, description: Also remove its bytes for good., schema: {type: boolean}}
        - {name: skip_restore, in: query, description: Leave out the files that it replaced., schema: {type: boolean}}
        - name: force
          in: query
          description: Bring those back even if their rows have been sent again since.
          schema: {type: boolean}
        - {name: all_requests, in: query, schema: {$ref: "#/components/schemas/AllRequests"}}
      responses:
        "200":
          description: The file has been deleted.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Message"
                required: [pid, rows, corrections, restored, restored_rows, datasets]
                properties:
                  pid: {type: integer}
                  rows: {type: integer, description: How many loaded rows were deleted.}
                  corrections: {type: array, items: {type: integer}, description: The corrections that went with it.}
                  restored: {type: array, items: {type: integer}, description: The files that came back.}
                  restored_rows: {type: integer}
                  datasets: {$ref: "#/components/schemas/DatasetReports"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/dataset/{name}/unmatched:
    get:
      tags: [Specs]
      operationId: listUnmatched
      summary: List the join values for which a dataset, or one that it is derived from, finds no single match
      parameters:
        - $ref: "#/components/parameters/DatasetName"
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page of join values, commonest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [rows, keys]
                properties:
                  rows: {type: integer, description: "The unmatched rows, on all pages."}
                  keys:
                    type: array
                    items:
                      type: object
                      required: [dimension, key, rows, reason]
                      properties:
                        dimension: {type: string}
                        key: {type: object}
                        rows: {type: integer}
                        reason: {enum: [unmatched, ambiguous]}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/dataset/{name}/verify:
    post:
      tags: [Specs]
      operationId: verifyDataset
      summary: Compare a derived dataset with a from-scratch GROUP BY
      parameters:
        - $ref: "#/components/parameters/DatasetName"
      responses:
        "200":
          description: The result of the comparison.
          content:
            application/json:
              schema:
                type: object
                required: [ok, groups, difference_count, differences]
                properties:
                  ok: {type: boolean}
                  groups: {type: integer}
                  difference_count: {type: integer}
                  differences:
                    type: array
                    description: The first hundred. A side is null where it lacks the group.
                    items:
                      type: object
                      required: [stored, expected]
                      properties:
                        stored: {type: [object, "null"]}
                        expected: {type: [object, "null"]}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/dataset/{name}/rebuild:
    post:
      tags: [Specs]
      operationId: rebuildDataset
      summary: Compute a derived dataset again from its source
      parameters:
        - $ref: "#/components/parameters/DatasetName"
      responses:
        "200":
          description: The dataset has been rebuilt.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Message"
                required: [datasets]
                properties:
                  datasets: {$ref: "#/components/schemas/DatasetReports"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/dataset/{name}:
    parameters:
      - $ref: "#/components/parameters/DatasetName"
    get:
      tags: [Specs]
      operationId: getDataset
      summary: Get a dataset with its versions
      responses:
        "200": {$ref: "#/components/responses/SpecWithVersions"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    put:
      tags: [Specs]
      operationId: reviseDataset
      summary: Make a new version of a dataset
      description: An unchanged spec makes no version. A change that the stored rows do not allow is a 409.
      parameters:
        - $ref: "#/components/parameters/Deduplicate"
        - $ref: "#/components/parameters/RestoreReplaced"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/DatasetSpec"}
            example: {schedule: "@arrival"}
          application/yaml:
            schema: {$ref: "#/components/schemas/DatasetSpec"}
      responses:
        "200": {$ref: "#/components/responses/SpecSaved"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      tags: [Specs]
      operationId: deleteDataset
      summary: Delete a dataset
      description: A 409 while a dataset depends on it, or while it holds data and `drop_data` is not set.
      parameters:
        - $ref: "#/components/parameters/DropData"
      responses:
        "200": {$ref: "#/components/responses/SpecDeleted"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/dimension/{name}:
    parameters:
      - $ref: "#/components/parameters/DimensionName"
    get:
      tags: [Specs]
      operationId: getDimension
      summary: Get a dimension with its versions
      responses:
        "200": {$ref: "#/components/responses/SpecWithVersions"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    put:
      tags: [Specs]
      operationId: reviseDimension
      summary: Make a new version of a dimension
      description: An unchanged spec makes no version. A change that the stored rows do not allow is a 409.
      parameters:
        - $ref: "#/components/parameters/Deduplicate"
        - $ref: "#/components/parameters/RestoreReplaced"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/DimensionSpec"}
            example:
              schema:
                type: object
                required: [school_id, district]
                properties:
                  school_id: {type: string}
                  district: {type: string}
                  school_name: {type: string}
          application/yaml:
            schema: {$ref: "#/components/schemas/DimensionSpec"}
      responses:
        "200": {$ref: "#/components/responses/SpecSaved"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      tags: [Specs]
      operationId: deleteDimension
      summary: Delete a dimension
      description: A 409 while a dataset depends on it, or while it holds data and `drop_data` is not set.
      parameters:
        - $ref: "#/components/parameters/DropData"
      responses:
        "200": {$ref: "#/components/responses/SpecDeleted"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /spec/event/{name}:
    parameters:
      - $ref: "#/components/parameters/EventName"
    get:
      tags: [Specs]
      operationId: getEvent
      summary: Get an event with its versions
      responses:
        "200": {$ref: "#/components/responses/SpecWithVersions"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    put:
      tags: [Specs]
      operationId: reviseEvent
      summary: Make a new version of an event
      description: An unchanged spec makes no version. A change that the stored rows do not allow is a 409.
      parameters:
        - $ref: "#/components/parameters/Deduplicate"
        - $ref: "#/components/parameters/RestoreReplaced"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/EventSpec"}
            example:
              comment: Count late arrivals too
              schema:
                type: object
                required: [date, school_id, grade, present, marked]
                properties:
                  date: {type: string, format: date}
                  school_id: {type: string}
                  grade: {type: integer, minimum: 1, maximum: 12}
                  present: {type: integer, minimum: 0}
                  marked: {type: integer, minimum: 0}
                  late: {type: integer, minimum: 0}
          application/yaml:
            schema: {$ref: "#/components/schemas/EventSpec"}
      responses:
        "200": {$ref: "#/components/responses/SpecSaved"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      tags: [Specs]
      operationId: deleteEvent
      summary: Delete an event
      description: A 409 while a dataset depends on it, or while it holds data and `drop_data` is not set.
      parameters:
        - $ref: "#/components/parameters/DropData"
      responses:
        "200": {$ref: "#/components/responses/SpecDeleted"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_credentials:
    post:
      tags: [Sources]
      operationId: createCredentials
      summary: Save credentials
      description: For admins, as are all the routes of sources. No reply ever holds a secret.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewCredentials"
              required: [name]
            example: {name: schools token, credentials: {token: not-a-real-token}}
      responses:
        "200": {$ref: "#/components/responses/Credentials"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      tags: [Sources]
      operationId: listCredentials
      summary: List credentials, newest first
      parameters:
        - $ref: "#/components/parameters/Expand"
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page of credentials.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [data_credentials]
                properties:
                  data_credentials: {type: array, items: {$ref: "#/components/schemas/Credentials"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /connectors:
    get:
      tags: [Sources]
      operationId: listConnectors
      summary: List the types of sources and sinks
      responses:
        "200":
          description: Every connector, also those whose extra is not installed.
          content:
            application/json:
              schema:
                type: object
                required: [connectors]
                properties:
                  connectors: {type: array, items: {$ref: "#/components/schemas/Connector"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /connectors/{name}:
    get:
      tags: [Sources]
      operationId: describeConnector
      summary: Describe the settings and secrets that a connector takes
      description: If its extra is not installed, the reply is a 400 that says so.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}, example: folder}
      responses:
        "200":
          description: The connector.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Connector"
                required: [has_files, settings, file_settings, secrets]
                properties:
                  has_files: {type: boolean, description: "It gives files, not records."}
                  settings: {type: array, items: {$ref: "#/components/schemas/Setting"}}
                  file_settings:
                    description: Those that choose the files. A source takes them too, but a sink does not.
                    type: array
                    items: {$ref: "#/components/schemas/Setting"}
                  secrets: {$ref: "#/components/schemas/Secrets"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources:
    post:
      tags: [Sources]
      operationId: createSource
      summary: Make a source
      description: Only `name` is needed. The config is validated when the source is activated.
      parameters:
        - {name: check, in: query, schema: {type: boolean, default: false}, description: Save the source only if it can pull.}
        - $ref: "#/components/parameters/Expand"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewSource"
              required: [name]
            example:
              name: exports
              source_type: folder
              source_config: {path: /srv/exports, glob: "*.csv"}
              ingestion_type: event
              ingestion_name: enrolment
              on_change: replace
              poll_schedule: "0 0 6 * * ?"
      responses:
        "200": {$ref: "#/components/responses/Source"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      tags: [Sources]
      operationId: listSources
      summary: List sources, newest first
      parameters:
        - $ref: "#/components/parameters/Expand"
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page of sources.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [data_sources]
                properties:
                  data_sources: {type: array, items: {$ref: "#/components/schemas/Source"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/config/validate:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    post:
      tags: [Sources]
      operationId: validateSource
      summary: Validate a source's config, without connecting
      description: >-
        The body is a `source_config`, or fields of a source with `source_config` among them. With no body, the
        stored source is validated.
      requestBody:
        content:
          application/json:
            schema: {type: object}
            example: {path: /srv/exports, glob: "*.xlsx"}
      responses:
        "200":
          description: Each field of the config, and any other that has an error.
          content:
            application/json:
              schema:
                type: object
                required: [status, valid, output]
                properties:
                  status: {const: ok}
                  valid: {type: boolean}
                  output:
                    type: array
                    items:
                      type: object
                      required: [name, value, errors]
                      properties:
                        name: {type: string}
                        value: {}
                        errors: {$ref: "#/components/schemas/Texts"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/probe/tree:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    post:
      tags: [Sources]
      operationId: probeTree
      summary: List a source's files and folders, or its tables
      description: A source that cannot be reached is a 400 with the cause.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                depth: {type: integer, minimum: 1, maximum: 64, default: 3}
            example: {depth: 2}
      responses:
        "200":
          description: The top level.
          content:
            application/json:
              schema:
                type: object
                required: [status, truncated, output]
                properties:
                  status: {const: ok}
                  truncated: {type: boolean, description: "The source has more than 10,000 files."}
                  output: {type: array, items: {$ref: "#/components/schemas/SourceEntry"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/probe/files:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    post:
      tags: [Sources]
      operationId: probeFile
      summary: Show the format and first 20 records of a source's file
      description: Without `path`, of the first file that matches, or of a source of records. Nothing is kept.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                path: {type: string}
            example: {path: march.csv}
      responses:
        "200":
          description: The sample.
          content:
            application/json:
              schema:
                type: object
                required: [status, output]
                properties:
                  status: {const: ok}
                  output:
                    type: object
                    required: [path, format, columns, records]
                    properties:
                      path: {type: [string, "null"]}
                      format: {type: string, examples: [csv]}
                      columns: {$ref: "#/components/schemas/Texts"}
                      records: {type: array}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/activate:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    put:
      tags: [Sources]
      operationId: activateSource
      summary: Pull now, and then on schedule
      description: On a source that is active already, it starts another pull.
      responses:
        "200":
          description: The source, and the id of the pull.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Source"
                required: [run_id]
                properties:
                  run_id: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/pull:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    post:
      tags: [Sources]
      operationId: pullSource
      summary: Pull once, now
      description: The source's status and schedule stay as they are.
      responses:
        "200":
          description: The source, and the id of the pull.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Source"
                required: [run_id]
                properties:
                  run_id: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/reset:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    post:
      tags: [Sources]
      operationId: resetSource
      summary: Have the next pull start over
      description: It fetches everything again. What the source has loaded stays, and does not count twice.
      responses:
        "200":
          description: The source.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Source"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/file/ingest:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    post:
      tags: [Sources]
      operationId: ingestSourceFile
      summary: Fetch one file again, to replace its earlier rows
      description: Answers once the file has been fetched, or after 30 seconds with a `pid` of null.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [file]
              properties:
                file: {type: string}
            example: {file: march.csv}
      responses:
        "200":
          description: The pull, and the new file.
          content:
            application/json:
              schema:
                type: object
                required: [status, run_id, pid]
                properties:
                  status: {const: ok}
                  run_id: {type: integer}
                  pid: {type: [integer, "null"]}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/pause:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    put:
      tags: [Sources]
      operationId: pauseSource
      summary: Stop a source's schedule, and any pull under way
      responses:
        "200": {$ref: "#/components/responses/Source"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/metrics:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    get:
      tags: [Sources]
      operationId: sourceTotals
      summary: Count all that a source has fetched
      parameters:
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - {name: aggregate, in: query, schema: {type: boolean}, example: true}
      responses:
        "200":
          description: The totals, and with `aggregate` those of each day (UTC).
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Brought"
                properties:
                  metrics:
                    type: array
                    items:
                      $ref: "#/components/schemas/Brought"
                      required: [day]
                      properties:
                        day: {type: string, format: date}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/metrics/files_stats:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    get:
      tags: [Sources]
      operationId: sourceFileCounts
      summary: Count a source's files by status
      parameters:
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/PullStatus"
      responses:
        "200":
          description: The counts, going by each file's latest attempt.
          content:
            application/json:
              schema:
                type: object
                required: [metrics]
                properties:
                  metrics:
                    type: object
                    propertyNames: {$ref: "#/components/schemas/PullStatus"}
                    additionalProperties: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/metrics/run_summary:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    get:
      tags: [Sources]
      operationId: listPulls
      summary: "List a source's pulls, with what each fetched"
      parameters:
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/PullStatus"
        - $ref: "#/components/parameters/PullId"
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page, newest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [metrics]
                properties:
                  metrics: {type: array, items: {$ref: "#/components/schemas/Pull"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/metrics/files_cron:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    get:
      tags: [Sources]
      operationId: listPolls
      summary: "List a source's pulls, with what each found"
      parameters:
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/PullStatus"
        - $ref: "#/components/parameters/PullId"
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page, newest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [metrics]
                properties:
                  metrics: {type: array, items: {$ref: "#/components/schemas/Poll"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/metrics/files:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    get:
      tags: [Sources]
      operationId: listSourceFiles
      summary: "List a source's files, by the latest attempt at each"
      parameters:
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/PullStatus"
        - $ref: "#/components/parameters/PullId"
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page, newest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [metrics]
                properties:
                  metrics: {type: array, items: {$ref: "#/components/schemas/Fetch"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}/metrics/files_raw:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    get:
      tags: [Sources]
      operationId: listFetches
      summary: "List every attempt at a source's files"
      parameters:
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/PullStatus"
        - $ref: "#/components/parameters/PullId"
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page, newest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [metrics]
                properties:
                  metrics: {type: array, items: {$ref: "#/components/schemas/Fetch"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sources/{id}:
    parameters:
      - $ref: "#/components/parameters/SourceId"
    get:
      tags: [Sources]
      operationId: getSource
      summary: Show a source
      parameters:
        - $ref: "#/components/parameters/Expand"
      responses:
        "200": {$ref: "#/components/responses/Source"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    put:
      tags: [Sources]
      operationId: reviseSource
      summary: Change a source
      description: Fields that are left out stay as they are; `source_config` is replaced whole.
      parameters:
        - $ref: "#/components/parameters/Expand"
        - {name: check, in: query, schema: {type: boolean, default: false}, description: Save the source only if it can pull.}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewSource"}
            example: {poll_schedule: "0 7 * * 1-5", timezone: Asia/Kolkata}
      responses:
        "200": {$ref: "#/components/responses/Source"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      tags: [Sources]
      operationId: deleteSource
      summary: Delete a source that is not active
      description: What it loaded stays.
      parameters:
        - $ref: "#/components/parameters/UpdatedAt"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_credentials/{id}:
    parameters:
      - $ref: "#/components/parameters/CredentialsId"
    get:
      tags: [Sources]
      operationId: getCredentials
      summary: Show credentials, without their secrets
      parameters:
        - $ref: "#/components/parameters/Expand"
      responses:
        "200": {$ref: "#/components/responses/Credentials"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    put:
      tags: [Sources]
      operationId: reviseCredentials
      summary: Change credentials
      description: Secrets that are left out stay as they are, and null removes one.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewCredentials"}
            example: {credentials: {token: another-unreal-token}}
      responses:
        "200": {$ref: "#/components/responses/Credentials"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      tags: [Sources]
      operationId: deleteCredentials
      summary: Delete credentials that no source uses
      parameters:
        - $ref: "#/components/parameters/UpdatedAt"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sinks:
    post:
      tags: [Sinks]
      operationId: createSink
      summary: Make a sink
      description: For admins, as are all the routes of sinks. Unless it is paused, its query and config are validated.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewSink"
              required: [name, sink_type, sink_config, query]
            example:
              name: published
              sink_type: folder
              sink_config: {path: /srv/published}
              query: {name: attendance_by_district}
              after_load: true
              paused: true
      responses:
        "200": {$ref: "#/components/responses/Sink"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      tags: [Sinks]
      operationId: listSinks
      summary: List sinks, newest first
      parameters:
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page of sinks.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [data_sinks]
                properties:
                  data_sinks: {type: array, items: {$ref: "#/components/schemas/Sink"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sinks/{id}/send:
    parameters:
      - $ref: "#/components/parameters/SinkId"
    post:
      tags: [Sinks]
      operationId: sendSink
      summary: Send now
      description: Answers at once. A paused sink sends too, and stays paused.
      responses:
        "200":
          description: The sink, and the id of the send.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Sink"
                required: [run_id]
                properties:
                  run_id: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sinks/{id}/metrics/run_summary:
    parameters:
      - $ref: "#/components/parameters/SinkId"
    get:
      tags: [Sinks]
      operationId: listSends
      summary: List a sink's sends, newest first
      parameters:
        - $ref: "#/components/parameters/PullId"
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page of sends.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [metrics]
                properties:
                  metrics: {type: array, items: {$ref: "#/components/schemas/Send"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /data_sinks/{id}:
    parameters:
      - $ref: "#/components/parameters/SinkId"
    get:
      tags: [Sinks]
      operationId: getSink
      summary: Show a sink
      responses:
        "200": {$ref: "#/components/responses/Sink"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    put:
      tags: [Sinks]
      operationId: reviseSink
      summary: Change a sink
      description: Fields that are left out keep their values.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewSink"}
            example: {format: parquet, schedule: "0 0 7 * * ?"}
      responses:
        "200": {$ref: "#/components/responses/Sink"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      tags: [Sinks]
      operationId: deleteSink
      summary: Delete a sink
      description: What it sent stays.
      parameters:
        - $ref: "#/components/parameters/UpdatedAt"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /extractors:
    post:
      tags: [Extractors]
      operationId: createExtractor
      summary: Store a list of browser steps
      description: For admins. A source of type `extractor` runs it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, steps]
              additionalProperties: false
              properties:
                name: {$ref: "#/components/schemas/ExtractorName"}
                description: {type: string}
                steps: {$ref: "#/components/schemas/ExtractorSteps"}
            example:
              name: portal
              steps:
                - {action: goto, url: "https://example.org/reports"}
                - {action: table, selector: "#schools"}
      responses:
        "200": {$ref: "#/components/responses/ExtractorVersion"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      tags: [Extractors]
      operationId: listExtractors
      summary: List extractors
      description: For admins.
      responses:
        "200":
          description: The newest version of each.
          content:
            application/json:
              schema:
                type: object
                required: [extractors]
                properties:
                  extractors: {type: array, items: {$ref: "#/components/schemas/Extractor"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /extractors/{name}/versions:
    parameters:
      - $ref: "#/components/parameters/ExtractorName"
    get:
      tags: [Extractors]
      operationId: listExtractorVersions
      summary: List an extractor's versions
      description: For admins.
      responses:
        "200":
          description: Newest first.
          content:
            application/json:
              schema:
                type: object
                required: [versions]
                properties:
                  versions: {type: array, items: {$ref: "#/components/schemas/Extractor"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /extractors/{name}/tags/{tag}:
    parameters:
      - $ref: "#/components/parameters/ExtractorName"
      - {name: tag, in: path, required: true, schema: {$ref: "#/components/schemas/ExtractorName"}, example: stable}
    put:
      tags: [Extractors]
      operationId: tagExtractor
      summary: Put a tag on a version
      description: For admins. The tag is removed from the version that had it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [version]
              properties:
                version: {type: [integer, string], description: A number or a tag.}
            example: {version: 1}
      responses:
        "200": {$ref: "#/components/responses/ExtractorVersion"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /extractors/{name}/rollback:
    parameters:
      - $ref: "#/components/parameters/ExtractorName"
    post:
      tags: [Extractors]
      operationId: rollBackExtractor
      summary: Go back to an earlier version
      description: For admins. A copy of it becomes the newest version; tags stay where they are.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [version]
              properties:
                version: {type: [integer, string], description: A number or a tag.}
            example: {version: 1}
      responses:
        "200": {$ref: "#/components/responses/ExtractorVersion"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /extractors/{name}:
    parameters:
      - $ref: "#/components/parameters/ExtractorName"
    get:
      tags: [Extractors]
      operationId: getExtractor
      summary: Show a version of an extractor
      description: For admins.
      parameters:
        - {name: version, in: query, description: "A number or a tag; without it, the newest.", schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/ExtractorVersion"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    put:
      tags: [Extractors]
      operationId: reviseExtractor
      summary: Make a new version
      description: For admins. An unchanged extractor makes no version.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [steps]
              properties:
                description: {type: [string, "null"]}
                steps: {$ref: "#/components/schemas/ExtractorSteps"}
            example:
              steps:
                - {action: goto, url: "https://example.org/reports"}
                - {action: download, selector: "text=Export"}
      responses:
        "200": {$ref: "#/components/responses/ExtractorVersion"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      tags: [Extractors]
      operationId: deleteExtractor
      summary: Delete an extractor with all its versions
      description: For admins. It is refused while a source names it.
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Message"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /apply:
    post:
      tags: [Specs]
      operationId: apply
      summary: Apply a set of documents, all or none
      description: >-
        Registers or updates specs, pipelines, schedules, credentials, extractors, sources and sinks in one transaction,
        as `cubemill apply` does. Each needs the rights of its own route. Nothing is deleted.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [files]
              additionalProperties: false
              properties:
                files:
                  type: object
                  minProperties: 1
                  description: By the name that messages are to give it, a document or a list of documents.
                secrets:
                  type: object
                  additionalProperties: {type: string}
                  description: "The value of each variable that a document names, as in `token: {env: NAME}`."
                dry_run: {type: boolean, default: false, description: Makes the changes and rolls them back.}
                deduplicate: {type: boolean, default: false, description: As for a new version with a new `key`.}
                restore_replaced: {type: boolean, default: false, description: As for a new version with a new `key`.}
            example:
              dry_run: true
              files:
                visits.yaml:
                  - {event_name: trial_visits, schema: {type: object, properties: {school_id: {type: string}}}}
                  - {pipeline_name: trial_visits_pipeline, scheduled_at: "0 19 * * *"}
      responses:
        "200":
          description: What became of each document, in dependency order.
          content:
            application/json:
              schema:
                type: object
                required: [dry_run, changes]
                properties:
                  dry_run: {type: boolean}
                  changes:
                    type: array
                    items:
                      type: object
                      required: [file, kind, name, action, before, after, notes]
                      properties:
                        file: {type: string}
                        kind: {$ref: "#/components/schemas/DocumentKind"}
                        name: {type: string}
                        action: {enum: [create, update, keep]}
                        before: {type: [object, "null"], description: Given if the document has changed.}
                        after: {type: [object, "null"]}
                        notes: {$ref: "#/components/schemas/Texts"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /export:
    get:
      tags: [Specs]
      operationId: export
      summary: Export the documents that apply takes
      description: No secret is included. Sources, sinks, extractors and credentials are for an admin only.
      responses:
        "200":
          description: The documents, all from one moment.
          content:
            application/json:
              schema:
                type: object
                required: [documents, notes]
                properties:
                  documents:
                    type: array
                    items:
                      type: object
                      required: [kind, name, content]
                      properties:
                        kind: {$ref: "#/components/schemas/DocumentKind"}
                        name: {type: string}
                        content: {type: object}
                  notes: {$ref: "#/components/schemas/Texts"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /me:
    get:
      tags: [Access]
      operationId: whoAmI
      summary: Say whose token this is
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Caller"
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /tokens:
    post:
      tags: [Access]
      operationId: createToken
      summary: Make a token
      description: For admins. The token itself is shown only in this reply.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, role]
              additionalProperties: false
              properties:
                name: {type: string, pattern: "^[A-Za-z][A-Za-z0-9_.@-]*$", maxLength: 64}
                role: {$ref: "#/components/schemas/Roles"}
                scope: {$ref: "#/components/schemas/RowScope"}
                projects:
                  description: Confines the token to the specs of these projects.
                  type: [array, "null"]
                  minItems: 1
                  items: {$ref: "#/components/schemas/Project"}
                expires_at:
                  anyOf:
                    - $ref: "#/components/schemas/Moment"
                    - type: "null"
            example: {name: north-office, role: ingest, projects: [north], expires_at: "2099-04-01"}
      responses:
        "200":
          description: The token.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Message"
                  - $ref: "#/components/schemas/Token"
                required: [token]
                properties:
                  token: {type: string}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      tags: [Access]
      operationId: listTokens
      summary: List tokens, newest first
      description: For admins.
      parameters:
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page of tokens.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [tokens]
                properties:
                  tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /tokens/{token}:
    delete:
      tags: [Access]
      operationId: revokeToken
      summary: Revoke a token
      description: For admins.
      parameters:
        - name: token
          in: path
          required: true
          description: Its name or id.
          schema: {$ref: "#/components/schemas/Name"}
          example: north-office
      responses:
        "200":
          description: The token no longer works.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Message"
                  - $ref: "#/components/schemas/Token"
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /db_users:
    post:
      tags: [Access]
      operationId: createDbUser
      summary: Make a read-only Postgres login
      description: >-
        For admins. The login reads the views of the specs in its projects, also of later ones. Its URL holds the
        password, and is shown only in this reply. A 409 says what to do if Postgres does not allow such a login.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              additionalProperties: false
              properties:
                name: {type: string, pattern: "^[A-Za-z][A-Za-z0-9_.-]*$", maxLength: 63}
                projects:
                  description: Confines the login to the specs of these projects.
                  type: [array, "null"]
                  minItems: 1
                  items: {$ref: "#/components/schemas/Project"}
            example: {name: north-office, projects: [north]}
      responses:
        "200":
          description: The login.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Message"
                  - $ref: "#/components/schemas/DbUser"
                required: [url, notes]
                properties:
                  url: {type: string}
                  notes: {type: array, items: {type: string}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      tags: [Access]
      operationId: listDbUsers
      summary: List the read-only Postgres logins
      description: For admins.
      responses:
        "200":
          description: The logins, by name.
          content:
            application/json:
              schema:
                type: object
                required: [db_users]
                properties:
                  db_users: {type: array, items: {$ref: "#/components/schemas/DbUser"}}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /db_users/{name}:
    delete:
      tags: [Access]
      operationId: deleteDbUser
      summary: Delete a read-only Postgres login
      description: For admins.
      parameters:
        - name: name
          in: path
          required: true
          schema: {$ref: "#/components/schemas/Name"}
          example: north-office
      responses:
        "200":
          description: The login no longer works.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Message"
                required: [name, notes]
                properties:
                  name: {type: string}
                  notes: {type: array, items: {type: string}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /sign-in:
    post:
      tags: [Access]
      operationId: signIn
      summary: Trade a sign-in link's code for a token
      description: "`cubemill serve` prints the link to a terminal, and its code works once."
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [code]
              properties:
                code: {type: string}
            example: {code: from-the-link}
      responses:
        "200":
          description: A token for the console.
          content:
            application/json:
              schema:
                type: object
                required: [token, expires_at]
                properties:
                  token: {type: string}
                  expires_at: {$ref: "#/components/schemas/Time"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated", description: "The code is unknown, used or expired."}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /audit:
    get:
      tags: [Access]
      operationId: listAudit
      summary: List who changed or deleted what, newest first
      description: For admins.
      parameters:
        - {name: actor, in: query, schema: {type: string}}
        - {name: action, in: query, schema: {type: string}, description: "Such as `file.delete`, or just `file`."}
        - {name: subject, in: query, schema: {type: string}}
        - {name: outcome, in: query, schema: {$ref: "#/components/schemas/Outcome"}}
        - {name: since, in: query, schema: {$ref: "#/components/schemas/Moment"}}
        - {name: until, in: query, schema: {$ref: "#/components/schemas/Moment"}}
        - $ref: "#/components/parameters/Page"
        - $ref: "#/components/parameters/Size"
      responses:
        "200":
          description: A page of entries.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                required: [entries]
                properties:
                  entries: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /metrics:
    get:
      tags: [Service]
      operationId: metrics
      summary: Get figures for Prometheus
      responses:
        "200":
          description: The figures, in Prometheus's text format.
          content:
            text/plain: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /health:
    get:
      tags: [Service]
      operationId: health
      summary: Say whether the service can take data
      security: []
      responses:
        "200":
          description: It can.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: {const: ok}
        "503": {$ref: "#/components/responses/Unavailable"}

  /openapi.yaml:
    get:
      tags: [Service]
      operationId: openapi
      summary: Get this document
      security: []
      responses:
        "200":
          description: This document.
          content:
            application/yaml: {}

  /docs:
    get:
      tags: [Service]
      operationId: docs
      summary: Show this document as a page
      security: []
      responses:
        "200":
          description: The page.
          content:
            text/html: {}

  /docs/{file}:
    get:
      tags: [Service]
      operationId: docsFile
      summary: Get a file that the page needs
      security: []
      parameters:
        - name: file
          in: path
          required: true
          schema: {enum: [swagger-ui.css, swagger-ui-bundle.js, favicon-32x32.png]}
          example: swagger-ui.css
      responses:
        "200":
          description: The file.
          content:
            text/css: {}
            text/javascript: {}
            application/javascript: {}
            image/png: {}
        "404": {$ref: "#/components/responses/NotFound"}

  /:
    get:
      tags: [Service]
      operationId: console
      summary: Show the console
      security: []
      responses:
        "200":
          description: The page.
          content:
            text/html: {}

  /console/{file}:
    get:
      tags: [Service]
      operationId: consoleFile
      summary: Get a file that the console needs
      security: []
      parameters:
        - {name: file, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}, example: layout.css}
      responses:
        "200":
          description: The file.
          content:
            text/css: {}
            text/javascript: {}
            image/svg+xml: {}
        "404": {$ref: "#/components/responses/NotFound"}

  /console/{folder}/{file}:
    get:
      tags: [Service]
      operationId: consoleScript
      summary: Get one of the console's scripts
      security: []
      parameters:
        - {name: folder, in: path, required: true, schema: {enum: [pages, components, lib]}, example: lib}
        - {name: file, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}, example: api.js}
      responses:
        "200":
          description: The script.
          content:
            text/javascript: {}
        "404": {$ref: "#/components/responses/NotFound"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}

  parameters:
    ExtractorName:
      name: name
      in: path
      required: true
      schema: {$ref: "#/components/schemas/ExtractorName"}
      example: portal
    EventName: {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}, example: attendance}
    DimensionName: {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}, example: school}
    DatasetName:
      {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}, example: attendance_by_district}
    UpdatedAt:
      name: updated_at
      in: query
      description: The `updated_at` that you saw. If it has changed since, nothing is done.
      schema: {$ref: "#/components/schemas/Time"}
    ScheduleVersion:
      name: version
      in: query
      description: The `version` of the schedule as you saw it, or `none` if there was none. If it has changed since, nothing is done.
      schema: {type: string}
    PipelineName: {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}, example: nightly}
    Pid: {name: pid, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}, example: 1}
    IngestionType: {name: ingestion_type, in: query, schema: {$ref: "#/components/schemas/Kind"}, example: event}
    IngestionName: {name: ingestion_name, in: query, schema: {type: string}, example: attendance}
    Page: {name: page, in: query, schema: {type: integer, minimum: 1, maximum: 2147483648, default: 1}}
    Size: {name: size, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
    SourceId: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}, example: 1}
    SinkId: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}, example: 1}
    CredentialsId: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}, example: 1}
    Expand: {name: expand, in: query, description: Adds the related objects., schema: {type: boolean}}
    From: {name: from, in: query, schema: {$ref: "#/components/schemas/Moment"}}
    To: {name: to, in: query, description: A date counts to its end., schema: {$ref: "#/components/schemas/Moment"}}
    PullStatus: {name: status, in: query, schema: {$ref: "#/components/schemas/PullStatus"}}
    PullId: {name: run_id, in: query, schema: {$ref: "#/components/schemas/Id"}}
    ExportFormat:
      name: format
      in: query
      description: Streams the whole result, or `limit` rows, as a file in place of a page.
      schema: {type: string, enum: [csv, jsonl, parquet, xlsx]}
    Deduplicate:
      name: deduplicate
      in: query
      description: If stored rows share the new `key`, let the later row win and keep the others aside.
      schema: {type: boolean, default: false}
    RestoreReplaced:
      name: restore_replaced
      in: query
      description: If replaced rows no longer share the new `key` with a later row, count them again.
      schema: {type: boolean, default: false}
    DropData:
      name: drop_data
      in: query
      description: Delete the spec's rows and files as well.
      schema: {type: boolean, default: false}
      example: true
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: A repeat under the same key gets the first reply and adds nothing. Another body under it is refused.
      schema: {type: string, maxLength: 255}

  requestBodies:
    Upload:
      required: true
      content:
        multipart/form-data:
          schema:
            allOf:
              - $ref: "#/components/schemas/FileForSpec"
              - $ref: "#/components/schemas/Overrides"
              - $ref: "#/components/schemas/ReadOptions"
          examples:
            attendance: {$ref: "#/components/examples/AttendanceFile"}

  examples:
    AttendanceFile:
      summary: attendance.csv, with one bad row
      value:
        ingestion_type: event
        ingestion_name: attendance
        file: |
          date,school_id,grade,present,marked
          2025-07-01,00731,6,28,30
          2025-07-01,00731,7,31,32
          2025-07-01,00731,13,20,25

  responses:
    ExtractorVersion:
      description: The version.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Extractor"}
    Rows:
      description: A page of rows, or with `format` a file.
      content:
        application/json:
          schema:
            type: object
            required: [rows, next_cursor, columns]
            properties:
              rows: {type: array, items: {type: object}}
              next_cursor: {type: [string, "null"], description: Null on the last page.}
              columns:
                type: array
                items:
                  type: object
                  required: [name, type]
                  properties:
                    name: {type: string}
                    type: {$ref: "#/components/schemas/ColumnType"}
        text/csv: {}
        application/x-ndjson: {}
        application/vnd.apache.parquet: {}
        application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: {}
    Done:
      description: It has been done.
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Message"
    SpecSaved:
      description: The spec is stored.
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Message"
              - $ref: "#/components/schemas/Named"
            required: [pid, version, notes]
            properties:
              pid: {type: integer}
              version: {type: integer}
              notes: {$ref: "#/components/schemas/Texts"}
              changed: {type: boolean, description: "For a PUT, whether it made a new version."}
    SpecDeleted:
      description: The spec, its table and its pipelines are gone.
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Message"
              - $ref: "#/components/schemas/Named"
    Specs:
      description: The specs of this kind, by name.
      content:
        application/json:
          schema:
            type: object
            required: [specs]
            properties:
              specs: {type: array, items: {$ref: "#/components/schemas/Spec"}}
    SpecWithVersions:
      description: The spec, and its versions from the first.
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Spec"
            required: [versions]
            properties:
              versions: {type: array, items: {$ref: "#/components/schemas/Version"}}
    RecordsAccepted:
      description: The valid records are on disk, and the others are counted.
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Message"
              - $ref: "#/components/schemas/Verdicts"
              - $ref: "#/components/schemas/FollowUp"
    RecordsRefused:
      description: The request is wrong, or none of its records is valid. In that case it has the counts too.
      content:
        application/json:
          schema:
            anyOf:
              - allOf:
                  - $ref: "#/components/schemas/Error"
                  - $ref: "#/components/schemas/Verdicts"
              - $ref: "#/components/schemas/Error"
    FileAccepted:
      description: The bytes are on disk.
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Message"
              - $ref: "#/components/schemas/FollowUp"
            required: [duplicate]
            properties:
              duplicate: {type: boolean, description: "The same file came before as `pid`, and this copy is not loaded."}
    Scheduled:
      description: The schedule as it now stands.
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Message"
              - $ref: "#/components/schemas/Schedule"
    Source:
      description: The source.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Source"}
    Sink:
      description: The sink.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Sink"}
    Credentials:
      description: The credentials.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Credentials"}
    Invalid:
      description: The request is wrong; the message says what to change.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unauthenticated:
      description: The token is missing, unknown, expired or revoked.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
      headers:
        WWW-Authenticate: {schema: {const: Bearer}}
    Forbidden:
      description: The token's role or projects do not allow this.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    NotFound:
      description: Nothing has that name or id.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Conflict:
      description: The request clashes with what is stored.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    TooLarge:
      description: The request is past a limit, which the message names.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Busy:
      description: The service is at its limit of concurrent work. Retry later.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
    Unavailable:
      description: The database or the disk cannot be used just now.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}

  headers:
    RetryAfter:
      description: Seconds to wait.
      schema: {type: integer}

  schemas:
    ExtractorName: {type: string, pattern: "^[A-Za-z][A-Za-z0-9_.-]*$", maxLength: 64}
    ExtractorSteps:
      description: They begin with a `goto`, and include a `download` or a `table`.
      type: array
      minItems: 1
      maxItems: 200
      items:
        type: object
        required: [action]
        additionalProperties: false
        properties:
          action: {enum: [goto, fill, click, wait, download, table]}
          url: {type: string, description: For `goto`.}
          selector: {type: [string, "null"], description: "CSS, or another of Playwright's kinds, such as `text=Export`."}
          value: {type: string, description: "For `fill`. It may refer to a secret, as `{credentials.password}`."}
          origin: {type: [string, "null"], description: "For `fill`: where a secret may be typed, if not at the last `goto`."}
          seconds: {type: [number, "null"], description: "For `wait`, in place of a selector."}
          file_name: {type: [string, "null"], description: For `download` and `table`.}
    Extractor:
      type: object
      required: [name, version, tags, description, steps, created_by, created_at]
      properties:
        name: {type: string}
        version: {type: integer}
        tags: {type: array, items: {type: string}}
        description: {type: string}
        steps: {$ref: "#/components/schemas/ExtractorSteps"}
        created_by: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
    Name: {type: string, minLength: 1}
    Id: {type: integer, minimum: 0, maximum: 72057594037927935}
    Time: {type: string, format: date-time}
    Moment: {type: string, description: An ISO date or date-time; UTC unless it has an offset.}
    Texts: {type: array, items: {type: string}}
    Kind: {type: string, enum: [event, dimension, dataset]}
    DocumentKind: {enum: [dimension, event, dataset, pipeline, schedule, credentials, extractor, source, sink]}
    RunStatus: {type: string, enum: [running, completed, failed]}
    FileStatus:
      type: string
      enum: [Upload_in_progress, Uploaded, Processing, Ready_to_archive, Archived, Error, Deleted]
    ScheduledAt:
      type: string
      description: Quartz cron, Unix cron, minutes first with a year, or `@arrival`.
      examples: ["0 0 19 ? * MON-FRI", "0 19 * * 1-5", "0 19 ? * MON-FRI *", "@arrival"]

    Message:
      type: object
      required: [message]
      properties:
        message: {type: string}
    Error:
      type: object
      required: [message]
      properties:
        message:
          description: A sentence, or a list of errors if the body has the wrong shape.
          oneOf:
            - type: string
            - {type: array, items: {$ref: "#/components/schemas/Fault"}}
        error_code: {$ref: "#/components/schemas/ErrorCode"}
        fields:
          description: Only if a source or sink cannot work as it is set. The messages for each field.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Texts"}
        choices:
          $ref: "#/components/schemas/Choices"
          description: Only if the refusal is a question. Make the request again with one choice's options added.
    Fault:
      type: object
      description: A validation error, in ajv's format.
      required: [instancePath, keyword, message]
      properties:
        instancePath: {type: string, examples: [/event/1/grade]}
        keyword: {type: string, examples: [maximum]}
        message: {type: string, examples: [must be <= 12]}
        params: {type: object, description: Names the `missingProperty` or the `additionalProperty`.}
    Page:
      type: object
      required: [page, size, next_page]
      properties:
        page: {type: integer}
        size: {type: integer}
        next_page: {type: [integer, "null"]}

    RecordSchema:
      type: object
      description: The JSON Schema of one record; draft 2019-09 unless `$schema` says otherwise.
      required: [properties]
      properties:
        properties: {type: object, minProperties: 1}
        required: {$ref: "#/components/schemas/Texts"}
    Rules:
      type: array
      maxItems: 200
      description: What must be true of each row. A rule has either `check` or `references`.
      items:
        type: object
        additionalProperties: false
        properties:
          check: {type: string, maxLength: 2000, description: "A SQL condition, such as `present <= enrolled`. NULL passes."}
          references: {type: string, description: A dimension that must have the row's key.}
          using: {$ref: "#/components/schemas/Using", description: "The fields of that key, if not the dimension's own."}
          as_of: {type: string, description: "With a dimension that has history: the date field on whose day it must have the key, or `latest` for any day."}
          message: {type: string, maxLength: 500}
          severity: {enum: [error, warn], default: error, description: With `warn` the row loads and is listed.}
    Using:
      description: A column or a list of them. Where the dimension has other names, an object with its name for each.
      type: [string, array, object]
      items: {type: string}
      additionalProperties: {type: string}
    Renamed:
      type: object
      description: By a field's former name, its name now. Files and records may still use the former one.
      additionalProperties: {type: string}
    Computed:
      type: object
      description: By declared field, the SQL expression that gives its value. In it, its own name is the value that was sent.
      additionalProperties: {type: string, maxLength: 2000}
    SpecDocument:
      type: object
      description: |
        Cubemill's format has `schema`, and refuses unknown keys. cQube's two formats have `input`, and ignore them.
        A PUT may leave out the name, and keeps `key`, `read`, `schedule`, `evolve`, `append_only`, `timezone`,
        `rules`, `computed`, `description`, `view_types`, `projects` and `shared` unless it states them.
      properties:
        schema: {$ref: "#/components/schemas/RecordSchema"}
        key:
          description: A later row replaces an earlier one that has the same values in these fields.
          type: [array, string, "null"]
          items: {type: string}
        read:
          anyOf:
            - $ref: "#/components/schemas/ReadOptions"
            - type: "null"
        schedule:
          anyOf:
            - $ref: "#/components/schemas/ScheduledAt"
            - type: "null"
        evolve: {type: boolean, default: false}
        append_only: {type: boolean, default: false, description: "Every file holds new rows, so none is tested for duplicates."}
        description: {type: [string, "null"], description: The comment on its table and view.}
        view_types: {$ref: "#/components/schemas/ViewTypes"}
        rules: {$ref: "#/components/schemas/Rules"}
        computed: {$ref: "#/components/schemas/Computed"}
        expect: {$ref: "#/components/schemas/Expect"}
        projects: {type: array, items: {$ref: "#/components/schemas/Project"}}
        renamed: {$ref: "#/components/schemas/Renamed"}
        dropped: {$ref: "#/components/schemas/Texts", description: Fields to remove with their stored values.}
        comment: {type: [string, "null"], description: Kept with this version.}
        ingestion_type: {$ref: "#/components/schemas/Kind", description: cQube 2023.}
        program: {type: string, description: "cQube v5: the spec's name."}
        input: {type: object, description: "cQube 2023: a wrapper around the record's schema. cQube v5: that schema."}
    EventSpec:
      $ref: "#/components/schemas/SpecDocument"
      properties:
        event_name: {$ref: "#/components/schemas/Name"}
    DimensionSpec:
      $ref: "#/components/schemas/SpecDocument"
      properties:
        dimension_name: {$ref: "#/components/schemas/Name"}
        history: {$ref: "#/components/schemas/History"}
    DatasetSpec:
      $ref: "#/components/schemas/SpecDocument"
      description: A dataset that is sent has a `schema`; a derived one has `from` and `measures`.
      properties:
        dataset_name: {$ref: "#/components/schemas/Name"}
        from: {type: [string, array], items: {type: string}, description: "An event or another dataset, or several."}
        shared: {type: boolean, description: "Set by an admin: reading it then needs no access to its sources."}
        join:
          type: array
          items:
            type: object
            required: [dimension, using]
            additionalProperties: false
            properties:
              dimension: {$ref: "#/components/schemas/Name"}
              using: {$ref: "#/components/schemas/Using"}
              as_of:
                type: [string, "null"]
                description: For a dimension with history, the date that decides, or `latest`. By default the source's only date.
              unmatched: {enum: [drop, keep], default: drop, description: "With `keep`, rows with no match count under null."}
        where: {type: [object, string], description: 'An expression, or tests by column such as `{"grade": {">=": 6}}`.'}
        year_starts: {type: integer, minimum: 1, maximum: 12, default: 1, description: The month in which years and their quarters begin.}
        timezone:
          type: [string, "null"]
          description: Where its days begin. By default, that of its source, then `CUBEMILL_TIMEZONE`.
        group_by:
          type: array
          description: Columns, the `day`, `week`, `month`, `quarter` or `year` of one, or a `name` and a `value`.
          items: {type: [string, object], additionalProperties: {type: string}}
        measures:
          type: object
          description: Each has one of `sum`, `count`, `count_distinct`, `avg`, `min`, `max`, `median`, `percentile`, `percent` or `formula`.
          additionalProperties: {type: object}
    Named:
      type: object
      description: Has the name for its kind.
      anyOf: [{required: [event_name]}, {required: [dimension_name]}, {required: [dataset_name]}]
      properties:
        event_name: {type: string}
        dimension_name: {type: string}
        dataset_name: {type: string}
    Spec:
      $ref: "#/components/schemas/Named"
      required: [pid, ingestion_type, version, table, columns, schema, key, read, schedule, projects, shared, from, inputs]
      properties:
        pid: {type: integer}
        ingestion_type: {$ref: "#/components/schemas/Kind"}
        version: {type: integer}
        table: {type: string, examples: [ingestion.attendance]}
        columns: {$ref: "#/components/schemas/Columns"}
        schema: {type: [object, "null"]}
        key: {$ref: "#/components/schemas/Texts"}
        read: {$ref: "#/components/schemas/ReadOptions"}
        schedule: {type: [string, "null"]}
        evolve: {type: boolean}
        append_only: {type: boolean}
        measures:
          type: object
          description: Of a derived dataset, each measure's column and its function, such as `sum`, or `formula`.
          additionalProperties: {type: string}
        description: {type: [string, "null"]}
        view_types: {$ref: "#/components/schemas/ViewTypes"}
        rules: {$ref: "#/components/schemas/Rules"}
        computed: {$ref: "#/components/schemas/Computed"}
        expect: {$ref: "#/components/schemas/Expect"}
        renamed: {$ref: "#/components/schemas/Renamed"}
        projects: {$ref: "#/components/schemas/Texts"}
        shared: {type: boolean}
        history: {$ref: "#/components/schemas/History"}
        from: {type: [string, array, "null"], items: {type: string}, description: A list if there are several.}
        timezone: {type: [string, "null"], description: "Of its days, unless it follows `CUBEMILL_TIMEZONE`."}
        inputs: {$ref: "#/components/schemas/Texts", description: The specs that a derived dataset reads.}
    History:
      type: [object, "null"]
      description: The date fields that say on which days each row of a dimension holds.
      required: [from]
      additionalProperties: false
      properties:
        from: {type: string, description: The first day. An empty value means since always.}
        to: {type: [string, "null"], description: The first day that no longer counts.}
    Expect:
      type: [object, "null"]
      description: Who must send rows of an event, and how often. It makes the view `ingestion.<event>_coverage`.
      required: [from]
      additionalProperties: false
      properties:
        from: {type: string, description: The dimension whose rows must each report.}
        using: {$ref: "#/components/schemas/Using", description: "Default: the dimension's key."}
        every: {enum: [day, week, month, quarter, year], default: day}
        year_starts: {type: integer, minimum: 1, maximum: 12, default: 1}
        date: {type: [string, "null"], description: "Default: the event's only date or time field."}
        since: {type: [string, "null"], format: date, description: "Default: the first date loaded."}
        until: {type: [string, "null"], format: date, description: "Default: today."}
        weekdays: {type: array, minItems: 1, maxItems: 7, items: {type: integer, minimum: 1, maximum: 7}}
        except: {type: [string, "null"], description: "A dimension with one date field, whose days are holidays."}
        by:
          type: [string, "null"]
          pattern: "^([01][0-9]|2[0-3]):[0-5][0-9]$"
          description: The time at which the webhook is told how many are missing.
    ViewTypes:
      type: object
      description: By field, the type that the spec's view shows in place of its table's.
      additionalProperties: {enum: [integer, double precision]}
    ColumnType: {enum: [bigint, numeric, boolean, text, date, timestamptz, jsonb]}
    Columns:
      type: array
      items:
        type: object
        required: [field, name, type, required]
        properties:
          field: {type: string, description: As the spec writes it.}
          name: {type: string, description: As the table has it.}
          type: {$ref: "#/components/schemas/ColumnType"}
          required: {type: boolean}
    Version:
      type: object
      required: [version, document, comment, created_at]
      properties:
        version: {type: integer}
        document: {type: object, description: As it was sent.}
        comment: {type: [string, "null"]}
        created_at: {$ref: "#/components/schemas/Time"}

    Records:
      type: array
      description: Each is validated on its own against the spec's schema. One that is not an object is rejected.
      minItems: 1
      items: {}
    Verdicts:
      type: object
      required: [valid_record_count, invalid_record_count, errors, notes]
      properties:
        valid_record_count: {type: integer}
        invalid_record_count: {type: integer}
        errors: {type: array, maxItems: 100, items: {$ref: "#/components/schemas/Fault"}}
        notes: {$ref: "#/components/schemas/Texts"}
    FollowUp:
      type: object
      required: [pid, status_url, next]
      properties:
        pid: {type: integer, description: The file that holds the data.}
        status_url: {type: string}
        next: {type: string, description: "When the data will load, or the request that loads it now."}
    FileForSpec:
      type: object
      required: [file, ingestion_type, ingestion_name]
      properties:
        file: {$ref: "#/components/schemas/FileContent"}
        ingestion_type: {$ref: "#/components/schemas/Kind"}
        ingestion_name: {$ref: "#/components/schemas/Name"}
        program_name: {$ref: "#/components/schemas/ProgramName"}
    FileContent: {type: string, format: binary, contentMediaType: application/octet-stream}
    AllRequests:
      type: boolean
      default: false
      description: Needed to delete or replace a file that holds several JSON requests.
    Overrides:
      type: object
      properties:
        replaces:
          description: The pids of files of the same spec, separated by commas, whose rows go when this one loads.
          anyOf:
            - $ref: "#/components/schemas/Id"
            - {type: string, pattern: "^[0-9]{1,15}(,[0-9]{1,15})*$"}
        force: {type: boolean, default: false, description: "Load the file even if it repeats an earlier one, or blanks stored values."}
        confirm: {type: string, description: "The codes of the questions about a replacement or a correction that are answered with yes, such as `drops_used_rows`, separated by commas."}
        all_requests: {$ref: "#/components/schemas/AllRequests"}
    ReadOptions:
      type: object
      description: How a file is written. What is not stated comes from the spec's `read`, or from the file itself.
      properties:
        encoding: {type: string, description: "Such as `utf-8`, `cp1252` or `utf-16`."}
        delimiter: {type: string, description: "One character, or `tab`, `comma`, `semicolon` or `pipe`."}
        quote: {type: string, description: "One character, or `none`."}
        date_format: {type: string, description: "A strptime pattern, such as `%d/%m/%Y`."}
        mixed_dates: {type: string, enum: [reject, by_column, keep, swap], description: What to do with dates that contradict each other.}
        decimal: {type: string, enum: [".", ",", by_column]}
        percent: {type: string, enum: [points, fraction], description: "Whether `85%` is 85 or 0.85, where the field does not say."}
        currency: {type: string, minLength: 1, maxLength: 8, description: "Such as `INR`. An amount in any other currency rejects its row."}
        json_types: {type: string, enum: [strict], description: Text in a JSON file is never read as a number or a date.}
        timezone: {type: string, description: For times that name no offset.}
        null_values: {$ref: "#/components/schemas/Texts", description: "Cells that mean no value. In a form, JSON or `NA,-`."}
        header_row:
          description: The header's row, or its rows from the top down; 0 if there is no header. In a form, `2,3`.
          oneOf:
            - {type: integer, minimum: 0, maximum: 10000}
            - {type: array, minItems: 1, maxItems: 10, items: {type: integer, minimum: 1, maximum: 10000}}
        data_row: {type: integer, minimum: 1, maximum: 2147483648}
        columns:
          type: object
          description: The field for each header, or null to ignore it. In a form, JSON.
          additionalProperties: {type: [string, "null"]}
        sheet: {type: string, description: Which sheet of a workbook.}
        member: {type: string, description: Which file in an archive.}
        merged_figures: {type: string, enum: [once, repeat], description: "Whether a figure in merged cells counts once, or in each."}
        as_typed: {type: boolean, description: "For corrected rows: no spreadsheet has rewritten their cells."}
        record_path: {type: string, description: Where the records are in a nested document.}
        max_invalid: {type: number, minimum: 0, description: "How many rows, or below 1 what share, may be rejected."}
        fill_down: {$ref: "#/components/schemas/Texts", description: Fields in which an empty cell repeats the one above.}
        unpivot:
          type: object
          description: Turns each column that names no field into rows. In a form, JSON.
          required: [names_to, values_to]
          properties:
            names_to: {type: string, description: The field that takes the column's header.}
            values_to: {type: string, description: The field that takes its cell.}
        values:
          type: object
          description: The value of each field that the file has no column for. In a form, JSON.
          additionalProperties: {type: [string, number, boolean, "null"]}
        cells:
          type: object
          description: For each field, the cell above the header that holds it, such as `B2`. In a form, JSON.
          additionalProperties: {type: string}
        map:
          type: object
          description: For each field, its words and the values that they stand for. In a form, JSON.
          additionalProperties: {type: object, additionalProperties: {type: [string, number, boolean, "null"]}}
        xslt: {type: string, description: An XSLT 1.0 stylesheet to apply to an XML file. It may read no file or URL.}

    File:
      type: object
      required:
        [pid, file_name, system_file_name, ingestion_type, ingestion_name, file_status, created_at, updated_at,
         total_data_count, processed_data_count, error_data_count, error, notes]
      properties:
        pid: {type: integer}
        file_name: {type: string}
        system_file_name: {type: string, description: Its name in the data folders.}
        ingestion_type: {$ref: "#/components/schemas/Kind"}
        ingestion_name: {type: string}
        version: {type: integer, description: The version of the spec that validated it.}
        file_status: {$ref: "#/components/schemas/FileStatus"}
        filesize: {type: integer}
        sha256: {type: [string, "null"], description: "Of an uploaded file's bytes, in hexadecimal."}
        created_at: {$ref: "#/components/schemas/Time"}
        updated_at: {$ref: "#/components/schemas/Time"}
        total_data_count: {type: integer}
        processed_data_count: {type: integer, description: Rows accepted.}
        error_data_count: {type: integer, description: Rows rejected.}
        warning_count: {type: integer, description: Times that an accepted row broke a rule which only warns.}
        open_error_count: {type: integer, description: Those of them that no waiting or loaded correction has accepted.}
        non_data_count: {type: integer, description: "Those of the open rows that are totals, footnotes or repeated headers, up to 1,000."}
        new_row_count: {type: [integer, "null"], description: "For a loaded file with a key, its rows whose key was not stored."}
        replaced_row_count: {type: [integer, "null"], description: Its rows that took the place of a stored row.}
        repeated_key_count: {type: [integer, "null"], description: Its rows that lost to a later row with the same key.}
        unmatched_row_count: {type: [integer, "null"], description: Its rows that found no single match in a dataset's join when it was loaded.}
        restated_row_count: {type: [integer, "null"], description: "For a dimension, the loaded rows that it moved to other groups or out of a dataset."}
        error: {type: [string, "null"], description: Why the whole file failed.}
        error_code: {$ref: "#/components/schemas/ErrorCode"}
        choices: {$ref: "#/components/schemas/Choices"}
        notes: {$ref: "#/components/schemas/Texts"}
        sender: {type: string, description: "`admin`, `inbox`, `<token name>#<id>` or `jwt:<issuer>#<subject>`."}
        requests: {type: integer, description: How many JSON requests it holds.}
        replaces: {type: [integer, "null"], description: "The file that it reads again, or else the first that it replaces."}
        replaced_files: {type: array, items: {type: integer}, description: All the files that it replaces.}
        replaced_by: {type: [integer, "null"], description: The file that has taken its place.}
        corrections: {type: array, items: {type: integer}, description: The waiting or loaded files that correct it.}
        deleted_with: {type: [integer, "null"], description: The original that took this correction out with it.}
        bytes_kept: {type: boolean, description: False once the retention period or a purge has removed them.}
        may_change: {type: boolean, description: "Whether the caller may replace, re-ingest and delete it."}
        may_run: {type: boolean, description: Whether the caller may start the run that loads it.}
        parent: {type: [integer, "null"], description: The file whose rejected rows this one corrects.}
        history:
          type: array
          items:
            type: object
            required: [status, at]
            properties:
              status: {$ref: "#/components/schemas/FileStatus"}
              at: {$ref: "#/components/schemas/Time"}
    RowFault:
      $ref: "#/components/schemas/CellFault"
      required: [row]
      properties:
        row: {type: integer}
    CellFault:
      type: object
      required: [column, value, keyword, message]
      properties:
        column: {type: [string, "null"]}
        value: {type: [string, "null"]}
        keyword: {type: string}
        message: {type: string}

    Pipeline:
      type: object
      required: [pipeline_name, pipeline_type, pipeline]
      properties:
        pipeline_name: {type: string, minLength: 1, maxLength: 200, pattern: "^[^/]*$"}
        pipeline_type: {enum: [ingest_to_db, dimension_to_db, dataset_to_db]}
        pipeline:
          type: array
          minItems: 1
          items:
            type: object
            properties:
              event_name: {type: [string, "null"]}
              dimension_name: {type: [string, "null"]}
              dataset_name: {type: [string, "null"]}
              transformer_name: {type: [string, "null"], description: Only recorded.}
    Schedule:
      type: object
      required: [pipeline_name, scheduled_at, timezone, paused, next_runs, version]
      properties:
        pipeline_name: {type: string}
        version: {type: string, description: Changes with the rule and the time zone.}
        scheduled_at: {$ref: "#/components/schemas/ScheduledAt"}
        timezone: {type: string}
        paused: {type: boolean}
        next_runs: {type: array, items: {$ref: "#/components/schemas/Time"}}
    Run:
      type: object
      required: [run_id, pipeline_name, trigger, status, files, rows, datasets, errors, started_at, finished_at]
      properties:
        run_id: {type: integer}
        pipeline_name: {type: string}
        trigger: {enum: [request, schedule, arrival, file-status]}
        status: {$ref: "#/components/schemas/RunStatus"}
        files: {type: [integer, "null"], description: Null for a token with a scope.}
        rows: {type: [integer, "null"], description: Null for a token with a scope.}
        datasets: {$ref: "#/components/schemas/DatasetReports"}
        errors: {$ref: "#/components/schemas/Texts"}
        started_at: {$ref: "#/components/schemas/Time"}
        finished_at: {type: [string, "null"], format: date-time}
    DatasetReports:
      type: array
      items:
        type: object
        required: [dataset, groups_written, unmatched, ambiguous]
        properties:
          dataset: {type: string}
          groups_written: {type: integer}
          unmatched: {type: integer, description: Rows that a join found no match for.}
          ambiguous: {type: integer, description: Rows whose matches disagree.}
          unmatched_keys: {type: array, items: {type: object}, description: A sample.}
          ambiguous_keys: {type: array, items: {type: object}, description: A sample.}

    FaultGroups:
      type: array
      description: Errors by column and rule, the most frequent first.
      items:
        type: object
        required: [column, keyword, message, count, examples]
        properties:
          column: {type: [string, "null"]}
          keyword: {type: string}
          message: {type: string}
          count: {type: integer}
          examples:
            type: array
            items:
              type: object
              required: [row, value]
              properties:
                row: {type: integer}
                value: {type: [string, "null"]}
    Choices:
      type: array
      description: >-
        The answers to an error that is a question. Give one choice's `options` to
        `POST /ingestion/files/{pid}/reingest`, or add them to the form of the upload.
      items:
        type: object
        required: [label, options]
        properties:
          label: {type: string, description: The answer in a clerk's words.}
          options: {type: object, additionalProperties: {type: string}}
    ErrorCode:
      type: [string, "null"]
      description: What kind of error `error` is, such as `repeats_earlier_file` or `ambiguous_date`.
    GrammarFindings:
      type: object
      required: [errors, notes, total_data_count, error_data_count]
      properties:
        errors:
          type: array
          description: The first thousand. One that concerns a whole file has no row.
          items:
            type: object
            required: [error, row, col, data]
            properties:
              error: {type: string}
              row: {type: [integer, "null"]}
              col: {type: [string, "null"]}
              data: {type: [string, "null"]}
        notes: {type: array, items: {type: string}}
        total_data_count: {type: integer}
        error_data_count: {type: integer}
    ProgramName:
      type: string
      description: "cQube v5: the programme's folder. The rows go to the event `<program_name>_<name>`, if there is one."
    DryRun:
      type: object
      required:
        [total_data_count, processed_data_count, error_data_count, error, choices, faults, notes, columns, rows, rejected]
      properties:
        total_data_count: {type: integer}
        processed_data_count: {type: integer}
        error_data_count: {type: integer}
        warning_count: {type: integer}
        new_row_count: {type: [integer, "null"], description: "As in a file's entry, if it has a key and would load."}
        replaced_row_count: {type: [integer, "null"]}
        repeated_key_count: {type: [integer, "null"]}
        restated_row_count: {type: [integer, "null"]}
        repeated_keys:
          type: array
          description: The first keys that the file has more than once.
          items:
            type: object
            required: [key, rows]
            properties:
              key: {type: object, description: Its values by field.}
              rows: {type: array, items: {type: integer}, description: The numbers of its rows. The last wins.}
        error: {type: [string, "null"], description: Why the whole file would fail.}
        error_code: {$ref: "#/components/schemas/ErrorCode"}
        choices: {$ref: "#/components/schemas/Choices"}
        duplicate: {type: boolean, description: Whether the upload would be answered with the pid of an exact copy.}
        faults: {$ref: "#/components/schemas/FaultGroups"}
        notes: {$ref: "#/components/schemas/Texts"}
        columns: {$ref: "#/components/schemas/Columns"}
        rows: {type: array, items: {type: object}, description: "The first accepted rows, typed."}
        rejected:
          type: array
          description: The first rejected rows.
          items:
            type: object
            required: [row, cells, surplus, faults]
            properties:
              row: {type: integer}
              cells: {type: object, additionalProperties: {type: [string, "null"]}}
              surplus: {type: [string, "null"], description: What the row has beyond its columns.}
              faults: {type: array, items: {$ref: "#/components/schemas/CellFault"}}

    NewCredentials:
      type: object
      properties:
        name: {type: string, minLength: 1, maxLength: 255}
        description: {type: [string, "null"]}
        credentials: {type: object, writeOnly: true, description: The secrets by name.}
    Credentials:
      type: object
      required: [id, name, description, secret_names, owner, created_at, updated_at]
      properties:
        id: {type: integer}
        name: {type: string}
        description: {type: [string, "null"]}
        secret_names: {$ref: "#/components/schemas/Texts"}
        owner: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
        updated_at: {$ref: "#/components/schemas/Time"}
        data_sources: {type: array, description: "With `expand`: the `id` and `name` of each that uses them."}
        data_sinks: {type: array, description: "With `expand`: the same for sinks."}
    Connector:
      type: object
      required: [name, title, files_change, can_write]
      properties:
        name: {type: string, description: Its `source_type`.}
        title: {type: string}
        files_change: {type: boolean, description: Whether `on_change` applies.}
        can_write: {type: boolean, description: Whether it is also a `sink_type`.}
    Setting:
      type: object
      required: [name, label, kind]
      properties:
        name: {type: string}
        label: {type: string}
        kind:
          description: A `variant` is an object whose `type` is one of the choices, with that choice's settings.
          enum: [text, integer, number, boolean, date, choice, list, pairs, scalar, json, variant]
        required: {type: boolean}
        default: {type: [string, number, boolean]}
        hint: {type: string}
        example: {type: string}
        advanced: {type: boolean, description: Few sources need it.}
        multiline: {type: boolean}
        choices:
          type: array
          items:
            type: object
            required: [value, label]
            properties:
              value: {type: string}
              label: {type: string}
              settings: {type: array, items: {type: object}, description: Each is a `Setting`.}
              secrets: {$ref: "#/components/schemas/Secrets"}
    Secrets:
      type: array
      items:
        type: object
        required: [name, label, multiline]
        properties:
          name: {type: string}
          label: {type: string}
          multiline: {type: boolean}
    NewSource:
      type: object
      properties:
        name: {type: string, minLength: 1, maxLength: 255}
        description: {type: [string, "null"]}
        source_type: {enum: [rest, http, folder, s3, azblob, gcs, ftp, sftp, mail, kafka, postgres, mysql, extractor, null]}
        source_config:
          type: object
          description: Depends on the type. In any text, `{credentials.NAME}` stands for that secret.
        data_credentials:
          description: The id of saved credentials, or new ones. With their `id`, an object changes the secrets of saved ones.
          anyOf:
            - type: [integer, "null"]
            - $ref: "#/components/schemas/NewCredentials"
        poll_schedule: {type: [string, "null"], description: "Cron. Without it, activating pulls once."}
        timezone: {type: string, description: "Of `poll_schedule`. By default, `CUBEMILL_TIMEZONE` or UTC."}
        after: {type: [integer, string, "null"], description: The id or name of a source whose pulls this one follows.}
        ingestion_type: {$ref: "#/components/schemas/Kind"}
        ingestion_name: {type: [string, "null"], description: A spec that does not exist is inferred from the first file.}
        mode: {enum: [INCREMENTAL, FULL], default: INCREMENTAL}
        on_change: {enum: [replace, append, null], description: What to do when a file changes under the same name.}
        allow_empty: {type: boolean, default: false, description: Lets an empty FULL pull remove the source's rows.}
        allow_shrink: {type: boolean, default: false, description: Lets a FULL pull lose many rows without a question.}
        routes:
          description: The first that matches a file takes it. Other files go to `ingestion_name`, if that is given.
          type: array
          items:
            type: object
            required: [glob, ingestion_name]
            properties:
              glob: {type: string}
              ingestion_type: {$ref: "#/components/schemas/Kind"}
              ingestion_name: {type: string}
              read: {$ref: "#/components/schemas/ReadOptions"}
        force: {type: boolean, default: false, description: Loads files that look like copies of earlier ones.}
        read: {$ref: "#/components/schemas/ReadOptions"}
    Source:
      $ref: "#/components/schemas/NewSource"
      required: [id, name, source_type, source_config, data_credentials, mode, status, owner, next_runs]
      properties:
        id: {type: integer}
        status: {enum: [INIT, ACTIVE, PAUSED]}
        owner: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
        updated_at: {$ref: "#/components/schemas/Time"}
        next_runs: {type: array, items: {$ref: "#/components/schemas/Time"}}
        last_run:
          description: With `expand`.
          anyOf:
            - $ref: "#/components/schemas/Pull"
            - type: "null"
        failed_files:
          description: >-
            With `expand`. How many files failed at their latest attempt and have not been deleted; in the mode `FULL`,
            only those of the last pull.
          type: integer
    SourceEntry:
      type: object
      required: [type, path]
      properties:
        type: {enum: [file, folder, table]}
        path: {type: string}
        size: {type: [integer, "null"]}
        modified: {type: [string, "null"], format: date-time}
        matches: {type: boolean, description: Whether a pull would look at the file.}
        children: {type: [array, "null"], description: A folder's entries; null past `depth`.}
    PullStatus: {type: string, enum: [NOT_STARTED, IN_PROGRESS, COMPLETE, PARTIAL, ERROR]}
    Brought:
      type: object
      required: [records, errors, size]
      properties:
        records: {type: integer, description: Rows accepted.}
        errors: {type: integer, description: Rows rejected.}
        size: {type: integer, description: Bytes fetched.}
    Poll:
      type: object
      required: [run_id, trigger, status, error, created_at, listed, unsettled, files]
      properties:
        run_id: {type: integer}
        trigger: {enum: [activate, request, schedule, after, file]}
        status: {$ref: "#/components/schemas/PullStatus"}
        error: {type: [string, "null"]}
        created_at: {$ref: "#/components/schemas/Time"}
        listed: {type: [integer, "null"], description: The source's files that match.}
        unsettled: {type: [integer, "null"], description: Those that were still being written.}
        files: {type: integer, description: Those that were handed to ingestion.}
    Pull:
      allOf:
        - $ref: "#/components/schemas/Poll"
        - $ref: "#/components/schemas/Brought"
      required: [started_at, finished_at]
      properties:
        started_at: {type: [string, "null"], format: date-time}
        finished_at: {type: [string, "null"], format: date-time, description: When the fetching ended.}
        retry_at: {type: [string, "null"], format: date-time, description: Until when the source has asked it to wait.}
    Fetch:
      $ref: "#/components/schemas/Brought"
      required: [path, status, error, pid, file_status, duplicate_of, run_id, created_at]
      properties:
        path: {type: string}
        status: {$ref: "#/components/schemas/PullStatus"}
        error: {type: [string, "null"]}
        pid: {type: [integer, "null"]}
        file_status: {type: [string, "null"]}
        duplicate_of: {type: [integer, "null"], description: The pid of the file that it is a copy of.}
        run_id: {type: [integer, "null"]}
        created_at: {$ref: "#/components/schemas/Time"}
    Role: {type: string, enum: [admin, editor, ingest, reader]}
    Project: {type: string, pattern: "^[a-z0-9][a-z0-9_.-]*$", maxLength: 64}
    RoleList:
      anyOf:
        - $ref: "#/components/schemas/Role"
        - {type: array, minItems: 1, items: {$ref: "#/components/schemas/Role"}}
    Roles:
      description: One role, several, or one or several for each project.
      anyOf:
        - $ref: "#/components/schemas/RoleList"
        - type: object
          minProperties: 1
          propertyNames: {$ref: "#/components/schemas/Project"}
          additionalProperties: {$ref: "#/components/schemas/RoleList"}
    RowScope:
      description: Confines the token to the rows of those members of a dimension that have these values.
      type: [object, "null"]
      required: [dimension, where]
      additionalProperties: false
      properties:
        dimension: {type: string}
        where:
          type: object
          minProperties: 1
          maxProperties: 16
          additionalProperties:
            type: [string, integer, boolean, array]
            minItems: 1
            items: {type: [string, integer, boolean]}
      examples: [{dimension: school, where: {district: Agra}}]
    Caller:
      type: object
      required: [name, role, projects]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Roles"}
        scope: {$ref: "#/components/schemas/RowScope"}
        projects: {type: [array, "null"], items: {type: string}, description: Null if it is not confined.}
    Token:
      $ref: "#/components/schemas/Caller"
      required: [id, created_by, created_at, expires_at, revoked_at]
      properties:
        id: {type: integer}
        created_by: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
        expires_at: {type: [string, "null"], format: date-time}
        revoked_at: {type: [string, "null"], format: date-time}
    DbUser:
      type: object
      required: [name, projects, views, has_role, created_by, created_at]
      properties:
        name: {type: string}
        projects: {type: [array, "null"], items: {type: string}}
        views: {type: array, items: {type: string}, description: What it can read now.}
        has_role: {type: boolean, description: "False if its Postgres role is gone, as after a restore on another server."}
        created_by: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
    Outcome: {type: string, enum: [done, refused, unknown]}
    AuditEntry:
      type: object
      required: [id, at, actor, action, subject, details, outcome]
      properties:
        id: {type: integer}
        at: {$ref: "#/components/schemas/Time"}
        actor: {type: string}
        action: {type: string}
        subject: {type: string}
        details: {type: object}
        outcome: {$ref: "#/components/schemas/Outcome"}

    NewSink:
      type: object
      properties:
        name: {type: string, minLength: 1, maxLength: 255}
        description: {type: [string, "null"]}
        sink_type: {enum: [folder, s3, azblob, gcs]}
        sink_config: {type: object, description: "As the `source_config` of that type, without `glob` and `settle_seconds`."}
        data_credentials:
          description: The id of saved credentials, or new ones. With their `id`, an object changes the secrets of saved ones.
          anyOf:
            - type: [integer, "null"]
            - $ref: "#/components/schemas/NewCredentials"
        query: {$ref: "#/components/schemas/Query"}
        format: {enum: [csv, jsonl, parquet, xlsx], default: csv}
        file_name:
          type: [string, "null"]
          description: "May hold `{date}`, `{time}` and `{run_id}`. By default, the spec's table and the format."
        schedule: {type: [string, "null"], description: Cron.}
        timezone: {type: string, description: "Of `schedule` and `{date}`. By default, `CUBEMILL_TIMEZONE` or UTC."}
        after_load: {type: boolean, default: false, description: Sends after each load into what the query reads.}
        paused: {type: boolean, default: false, description: Neither the schedule nor a load starts a send.}
    Sink:
      $ref: "#/components/schemas/NewSink"
      required: [id, name, sink_type, sink_config, query, format, owner, created_at, updated_at, next_runs, last_run]
      properties:
        id: {type: integer}
        owner: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
        updated_at: {$ref: "#/components/schemas/Time"}
        next_runs: {type: array, items: {$ref: "#/components/schemas/Time"}}
        last_run:
          anyOf:
            - type: "null"
            - $ref: "#/components/schemas/Send"
    Send:
      type: object
      required: [run_id, trigger, status, error, path, records, size, created_at, started_at, finished_at]
      properties:
        run_id: {type: integer}
        trigger: {enum: [request, schedule, load, retry]}
        status: {enum: [NOT_STARTED, IN_PROGRESS, COMPLETE, ERROR]}
        error: {type: [string, "null"]}
        path: {type: [string, "null"], description: The name of the file that it wrote.}
        records: {type: integer}
        size: {type: integer}
        created_at: {$ref: "#/components/schemas/Time"}
        started_at: {type: [string, "null"], format: date-time}
        finished_at: {type: [string, "null"], format: date-time}
        retry_at: {type: [string, "null"], format: date-time, description: When this failed send will be retried.}
    Query:
      type: object
      required: [name]
      additionalProperties: false
      properties:
        name: {type: string, description: "An event, dimension, dataset or coverage view."}
        columns: {$ref: "#/components/schemas/Texts", description: May include `_version` and `_file_id`.}
        where:
          description: As in a dataset, or a list of filters and expressions that must all hold.
          type: [array, object, string]
          maxItems: 100
          items:
            type: [object, string]
            required: [column]
            properties:
              column: {type: string}
              operator: {enum: ["=", "!=", "<", "<=", ">", ">=", like, ilike, in, is_null, equals, gt, lt]}
              value: {description: "A list for `in`; true (the default) or false for `is_null`."}
        sort:
          type: array
          maxItems: 32
          items:
            type: object
            required: [column]
            properties:
              column: {type: string}
              direction: {enum: [asc, desc, Ascending, Descending], default: asc}
        limit: {type: [integer, "null"], minimum: 1, description: "A page has 100 rows by default, and at most 10,000."}
        cursor: {type: [string, "null"], description: The `next_cursor` of the page before.}
        replaced: {type: boolean, default: false, description: Include rows that a later one replaced.}
        timezone: {type: [string, "null"], description: "Where days begin. By default, the spec's zone."}
        join: {type: array, maxItems: 16, items: {type: object}, description: "As in a dataset; `using` is the dimension's key by default."}
        group_by: {type: array, items: {type: [string, object]}, description: As in a dataset.}
        measures: {type: object, description: "As in a dataset. With `group_by` alone, `rows` counts each group's rows."}
        year_starts: {type: integer, minimum: 1, maximum: 12, default: 1}
