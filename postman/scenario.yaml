# The requests of the Postman collection, in order, with their assertions. After a change here or in openapi.yaml, run
#
#     .venv/bin/python postman/generate.py
#
# A step needs `call` and `expect`. The method, path, authentication, name and body come from openapi.yaml.
#
#   call      An operationId.
#   expect    Assertions by name. A mapping gives fields that the reply must have. A string is JavaScript, in which
#             `reply` is the JSON reply and {{name}} is a variable's value.
#   status    The expected status, if not 200.
#   save      Variables to set from the reply, for later steps.
#   name      The request's name, if not the operation's summary.
#   example   Which of the operation's example bodies to send, if not the first.
#   change    Top-level fields to set in that example.
#   body      A whole body to send in place of an example.
#   path      Path parameters, if not their examples.
#   query     Query parameters.
#   headers   Further headers.
#   token     A token in place of the admin's, or null for none.
#   before    JavaScript to run before the request.

description: >-
  Every route, in an order that works. Use it with the environment that `cubemill serve` writes to
  `.cubemill/postman_environment.json`, which sets `url` and `token`. Each pass registers specs under new names, and
  deletes them at its end.

# Values in the examples of openapi.yaml, and what is sent in their place.
example_values:
  attendance: "{{event}}"
  school: "{{dimension}}"
  school_pipeline: "{{dimension}}_pipeline"
  attendance_by_district: "{{dataset}}"
  targets: "{{sent_dataset}}"
  nightly: "{{pipeline}}"
  north-office: "{{reader}}"
  portal: "{{extractor}}"

# Path parameters in its `components` that take a variable, which an earlier step saves.
path_parameters:
  Pid: "{{pid}}"
  SourceId: "{{source}}"
  SinkId: "{{sink}}"
  CredentialsId: "{{credentials}}"

folders:
  - name: spec
    description: Registers the specs and the pipeline that the other folders use.
    steps:
      - call: health
        name: Health
        before: |
          // New names for each pass, so that the collection can be run again and again.
          const pass = Date.now().toString(36);
          pm.collectionVariables.set("event", `attendance_${pass}`);
          pm.collectionVariables.set("dimension", `school_${pass}`);
          pm.collectionVariables.set("dataset", `by_district_${pass}`);
          pm.collectionVariables.set("sent_dataset", `targets_${pass}`);
          pm.collectionVariables.set("pipeline", `nightly_${pass}`);
          pm.collectionVariables.set("reader", `analyst_${pass}`);
        expect:
          is ok: {status: ok}
      - call: metrics
        name: Metrics
        expect:
          is Prometheus text: pm.expect(pm.response.text()).to.include("# TYPE cubemill_")
      - call: openapi
        name: API description
        expect:
          is OpenAPI 3.1: >-
            pm.expect(pm.response.text()).to.include("openapi: 3.1")
      - call: docs
        name: API page
        expect:
          is a page: pm.expect(pm.response.headers.get("Content-Type")).to.include("text/html")
      - call: docsFile
        name: API page's style sheet
        expect:
          is a style sheet: pm.expect(pm.response.headers.get("Content-Type")).to.include("text/css")
      - call: console
        name: Console
        expect:
          is a page: pm.expect(pm.response.headers.get("Content-Type")).to.include("text/html")
      - call: consoleFile
        name: Console's style sheet
        expect:
          is a style sheet: pm.expect(pm.response.headers.get("Content-Type")).to.include("text/css")
      - call: consoleScript
        expect:
          is a script: pm.expect(pm.response.headers.get("Content-Type")).to.include("text/javascript")
      - call: listEvents
        name: Refuse a request with no token
        token: null
        status: 401
        expect:
          says where the token is: pm.expect(reply.message).to.include("CUBEMILL_ADMIN_TOKEN")
      - call: registerEvent
        name: Register an event, in cQube's format
        example: cqube2023
        change: &cqube_event
          event_name: "{{event}}"
          input:
            type: object
            properties:
              event:
                type: array
                items:
                  type: object
                  required: [date, school_id, grade, present, marked]
                  properties:
                    date: {type: string, format: date}
                    school_id: {type: string}
                    grade: {type: integer, minimum: 1, maximum: 12}
                    present: {type: integer, minimum: 0}
                    marked: {type: integer, minimum: 0}
        expect:
          says so: pm.expect(reply.message).to.equal("Event spec created successfully")
      - call: registerEvent
        name: Refuse the same name again
        example: cqube2023
        change: *cqube_event
        status: 400
        expect:
          says so: pm.expect(reply.message).to.equal("Event name already exists")
      - call: registerDimension
        expect:
          says so: pm.expect(reply.message).to.equal("Dimension spec created successfully")
      - call: registerDataset
        name: Register a derived dataset
        change: {group_by: [district]}
        expect:
          says so: pm.expect(reply.message).to.equal("Dataset spec created successfully")
      - call: registerDataset
        name: Register a ready-made dataset
        example: sent
        expect:
          says so: pm.expect(reply.message).to.equal("Dataset spec created successfully")
      - call: reviseEvent
        name: Add a column to the event, and expect each school to report
        body:
          expect: {from: "{{dimension}}", until: "2025-07-01"}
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
        expect:
          makes version 2: {version: 2, changed: true}
      - call: getEvent
        name: Get the event
        expect:
          has both versions: pm.expect(reply.versions).to.have.lengthOf(2)
      - call: listEvents
        expect:
          lists ours: pm.expect(reply.specs.map(each => each.event_name)).to.include({{event}})
      - call: reviseDimension
        name: Add a column to the dimension
        expect:
          makes version 2: {version: 2, changed: true}
      - call: getDimension
        name: Get the dimension
        expect:
          has both versions: pm.expect(reply.versions).to.have.lengthOf(2)
      - call: listDimensions
        expect:
          lists ours: pm.expect(reply.specs.map(each => each.dimension_name)).to.include({{dimension}})
      - call: reviseDataset
        name: Add a column to the dataset
        path: {name: "{{sent_dataset}}"}
        body:
          schema: {type: object, properties: {district: {type: string}, target: {type: number}, remark: {type: string}}}
        expect:
          makes version 2: {version: 2, changed: true}
      - call: getDataset
        name: Get the dataset
        path: {name: "{{sent_dataset}}"}
        expect:
          has both versions: pm.expect(reply.versions).to.have.lengthOf(2)
      - call: listDatasets
        expect:
          lists ours: pm.expect(reply.specs.map(each => each.dataset_name)).to.include({{sent_dataset}})
      - call: addTransformer
        name: Ask what the event feeds
        expect:
          names the dataset: pm.expect(reply.response[0].filename).to.equal({{dataset}} + ".py")
      - call: addPipeline
        expect:
          says so: pm.expect(reply.message).to.equal("Processor group created successfully")
      - call: listPipelines
        expect:
          lists ours: pm.expect(reply.pipelines.map(each => each.pipeline_name)).to.include({{pipeline}})
    folders:
      - name: access
        description: Makes a reader's token, tries it on the specs, and revokes it.
        steps:
          - call: createToken
            name: Make a reader's token
            body: {name: "{{reader}}", role: reader}
            expect:
              has the role: pm.expect(reply.role).to.equal("reader")
            save: {reader_token: reply.token}
          - call: whoAmI
            name: Ask whose token it is
            token: "{{reader_token}}"
            expect:
              is the reader's: {name: "{{reader}}", role: reader}
          - call: deleteEvent
            name: Refuse to let a reader delete a spec
            token: "{{reader_token}}"
            status: 403
            expect:
              names the role: pm.expect(reply.message).to.include("reader")
          - call: listTokens
            name: List tokens
            query: {size: 10000}
            expect:
              has the reader's: pm.expect(reply.tokens.map(each => each.name)).to.include({{reader}})
              shows no secret: pm.expect(pm.response.text()).not.to.include({{reader_token}})
          - call: revokeToken
            name: Revoke the token
            expect:
              says when: pm.expect(reply.revoked_at).to.be.a("string")
          - call: whoAmI
            name: Refuse the revoked token
            token: "{{reader_token}}"
            status: 401
            expect:
              says why: pm.expect(reply.message).to.be.a("string")
          - call: createDbUser
            name: Make a read-only database login
            expect:
              gives its URL: pm.expect(reply.url).to.include("postgresql://" + reply.name)
          - call: listDbUsers
            name: List database logins
            expect:
              has it: pm.expect(reply.db_users.map(each => each.name)).to.include({{reader}})
          - call: deleteDbUser
            name: Delete the login
            expect:
              drops its role: {notes: []}
          - call: listAudit
            name: Read the audit log
            query: {size: 20}
            expect:
              names the token: pm.expect(JSON.stringify(reply.entries)).to.include({{reader}})
          - call: signIn
            name: Refuse an unknown sign-in code
            status: 401
            expect:
              gives no token: pm.expect(reply).not.to.have.property("token")

  - name: ingestion
    description: Sends records as JSON, loads them and reads the result.
    steps:
      - call: sendDimension
        name: Send a school
        expect:
          accepts it: {valid_record_count: 1, invalid_record_count: 0}
      - call: runPipeline
        name: Load the school
        expect:
          loads what was waiting: {status: completed, files: 1, rows: 1}
      - call: sendEvents
        name: Send a good event and a bad one
        headers: {Idempotency-Key: first-of-july}
        change: &good_and_bad_event
          event:
            - {date: "2025-07-01", school_id: "00731", grade: 6, present: 30, marked: 40}
            - {date: "2025-07-01", school_id: "00731", grade: 13, present: 35, marked: 40}
        expect:
          counts both: {valid_record_count: 1, invalid_record_count: 1}
          names the error: {errors: [{instancePath: /event/1/grade, keyword: maximum, message: must be <= 12}]}
        save: {json_pid: reply.pid}
      - call: sendEvents
        name: Repeat it under the same Idempotency-Key
        headers: {Idempotency-Key: first-of-july}
        change: *good_and_bad_event
        expect:
          gives the first reply: pm.expect(reply.pid).to.equal({{json_pid}})
      - call: sendTelemetry
        name: Repeat it again, to /ingestion/telemetryEvent
        headers: {Idempotency-Key: first-of-july}
        change: *good_and_bad_event
        expect:
          gives the first reply: pm.expect(reply.pid).to.equal({{json_pid}})
      - call: sendEvents
        name: Refuse an empty list
        change: {event: []}
        status: 400
        expect:
          says so: pm.expect(reply.message).to.equal("Event array is required and cannot be empty")
      - call: runPipeline
        name: Load the event
        body: {pipeline_name: "{{pipeline}}"}
        expect:
          loads what was waiting: {status: completed, files: 1, rows: 1}
        save: {run_id: reply.run_id}
      - call: getRun
        name: Get the run
        path: {run_id: "{{run_id}}"}
        expect:
          is the one asked for: {trigger: request, rows: 1}
      - call: listRuns
        name: List the pipeline's runs
        query: {pipeline_name: "{{pipeline}}"}
        expect:
          lists the run: pm.expect(reply.runs.map(each => each.run_id)).to.eql([{{run_id}}])
      - call: query
        name: Read the derived dataset
        expect:
          has the right figures:
            rows: [{district: North, total_present: 30, total_marked: 40, percentage: 75.0}]
      - call: query
        name: Sum up without a dataset
        example: summary
        expect:
          has the right figures: {rows: [{district: North, month: "2025-07-01", present: 30, typical: 30}]}
      - call: queryByUrl
        query: {columns: "district,percentage", sort: "percentage:desc"}
        expect:
          has those columns: {rows: [{district: North, percentage: 75.0}]}
      - call: getCoverage
        expect:
          finds that the school has reported: {period: "2025-07-01", expected: 1, missing: 0}
      - call: sendDataset
        name: Send a ready-made dataset's rows
        expect:
          accepts them: {valid_record_count: 1}
      - call: rebuildDataset
        name: Rebuild the derived dataset
        expect:
          says so: pm.expect(reply.message).to.equal("Dataset rebuilt successfully")

  - name: apply
    description: Tries a set of documents without changing anything, and exports what is registered.
    steps:
      - call: apply
        expect:
          would create both: pm.expect(reply.changes.map(each => each.action)).to.eql(["create", "create"])
      - call: export
        expect:
          has the event: pm.expect(reply.documents.map(each => each.name)).to.include({{event}})

  - name: csv_import
    description: >-
      Uploads a file. The forms are written out, so that the collection needs no file beside it. To send a file of your
      own, switch the body to form-data and remove the Content-Type header.
    steps:
      - call: inferSpec
        name: Infer a spec
        body:
          file: &attendance_csv |
            date,school_id,grade,present,marked
            2025-07-02,00731,6,38,40
            2025-07-02,00731,7,34,40
            2025-07-02,00731,13,20,40
        expect:
          keeps a code with leading zeros as text: >-
            pm.expect(reply.spec.schema.properties.school_id.type).to.include("string")
      - call: validateFile
        change: {file: *attendance_csv}
        expect:
          counts every row: {total_data_count: 3, processed_data_count: 2, error_data_count: 1}
      - call: uploadCsv
        change: {file: *attendance_csv}
        expect:
          is accepted: {message: File is being processed, duplicate: false}
        save: {pid: reply.pid}
      - call: uploadFile
        name: Upload it again, to /ingestion/file
        change: {file: *attendance_csv}
        expect:
          is noticed: {duplicate: true}
          gives the earlier pid: pm.expect(reply.pid).to.equal({{pid}})
      - call: uploadNationalProgram
        name: Upload it again, to /ingestion/national_programs
        change: {file: *attendance_csv}
        expect:
          is noticed: {duplicate: true}
      - call: listGrammars
        expect:
          has the event: pm.expect(reply.map((spec) => spec.name)).to.include({{event}})
      - call: uploadProgram
        name: Upload it again, to /ingestion/new_programs
        change: {file: *attendance_csv}
        expect:
          is noticed: {duplicate: true}
          gives the earlier pid: pm.expect(reply.pid).to.equal({{pid}})
      - call: runPipeline
        name: Load the file
        body: {pipeline_name: "{{pipeline}}"}
        expect:
          loads what was waiting: {status: completed, files: 1, rows: 2}
      - call: listErrors
        name: List its errors
        expect:
          places the bad cell:
            errors: [{row: 4, column: grade, value: "13", keyword: maximum, message: must be <= 12}]
      - call: listOpenRows
        name: List its rows to correct
        expect:
          has the bad cell: >-
            pm.expect(reply.rows[0].cells).to.include({"grade": "13"})
      - call: listWarnings
        name: List its warnings
        expect:
          has none, as no rule warns: {warnings: []}
      - call: groupFaults
        name: Count its errors
        expect:
          groups them: >-
            pm.expect(reply.faults[0]).to.include({"column": "grade", "count": 1})
      - call: downloadErrors
        name: Download its rejected rows
        expect:
          has the bad row: pm.expect(pm.response.text()).to.include("00731,13,20,40")
      - call: downloadErrorsWorkbook
        name: Download them as a workbook
        expect:
          is a workbook: pm.expect(pm.response.headers.get("Content-Type")).to.include("spreadsheetml")
      - call: query
        name: Read the derived dataset
        expect:
          has the right figures:
            rows: [{district: North, total_present: 102, total_marked: 120, percentage: 85.0}]
      - call: listUnmatched
        expect:
          leaves nothing out: {rows: 0, keys: []}
      - call: verifyDataset
        name: Verify the derived dataset
        expect:
          is right: {ok: true, groups: 1}

  - name: bucket
    description: >-
      With CUBEMILL_ARCHIVE_URL set, send a cron expression to have files moved to that bucket. A pass sets and removes
      no schedule.
    steps:
      - call: scheduleShipping
        name: Refuse to move files to a bucket on arrival
        change: {scheduled_at: "@arrival"}
        status: 400
        expect:
          asks for cron: pm.expect(reply.message).to.include("cron")
      - call: stopShipping
        name: Refuse to stop moving an unknown type of file
        path: {scheduled_type: Input}
        status: 400
        expect:
          names the types: pm.expect(reply.message).to.include("Archive or Error")

  - name: schedule
    description: Sets, pauses and removes a schedule. Its year is far off, so that it cannot fire during a pass.
    steps:
      - call: setSchedule
        name: Schedule the pipeline
        change: {scheduled_at: "0 0 19 ? * MON-FRI 2060"}
        expect:
          says so: pm.expect(reply.message).to.include(" has been successfully scheduled")
          gives the next runs: pm.expect(reply.next_runs[0]).to.equal("2060-01-01T19:00:00+05:30")
      - call: setSchedule
        name: Refuse a wrong cron
        body: {pipeline_name: "{{pipeline}}", scheduled_at: every evening}
        status: 400
        expect:
          says so: pm.expect(reply.message).to.include(" is not a cron expression")
      - call: listSchedules
        expect:
          lists ours: pm.expect(reply.schedules.map(each => each.pipeline_name)).to.include({{pipeline}})
      - call: pauseSchedule
        name: Pause it
        expect:
          has no next run: {paused: true, next_runs: []}
      - call: changeState
        name: Stop it as cQube v5 does
        expect:
          says so: pm.expect(reply.message).to.include("changed the state of")
      - call: resumeSchedule
        name: Resume it
        expect:
          runs again: {paused: false}
      - call: removeSchedule
        name: Remove it
        expect:
          says so: pm.expect(reply.message).to.include(" is no longer scheduled")

  - name: file_status
    description: Follows, moves, replaces and deletes a file.
    steps:
      - call: fileStatus
        name: Find the file by name
        query: {filename: attendance.csv, ingestion_type: event, ingestion_name: "{{event}}"}
        expect:
          is archived, with its counts: >-
            pm.expect(reply.response[0]).to.include({"file_status": "Archived", "processed_data_count": 2,
            "error_data_count": 1})
      - call: fileStatus
        name: Refuse an unknown file
        query: {filename: absent.csv, ingestion_type: event, ingestion_name: "{{event}}"}
        status: 400
        expect:
          says so: pm.expect(reply.message).to.equal("No records found")
      - call: listFiles
        name: List the event's files
        query: {ingestion_name: "{{event}}"}
        expect:
          lists the newest first: pm.expect(reply.files.map(each => each.pid)).to.eql([{{pid}}, {{json_pid}}])
      - call: overview
        name: Sum up the week
        query: {days: 7}
        expect:
          has every day: pm.expect(reply.days).to.have.lengthOf(7)
      - call: reingestFile
        name: Validate the file again
        expect:
          makes a new file: pm.expect(reply.pid).to.be.above({{pid}})
        save: {new_pid: reply.pid}
      - call: moveFile
        name: Have the new file loaded
        expect:
          is loaded: {ready_to_archive: true}
      - call: getFile
        name: Get the old file
        expect:
          has been replaced: {file_status: Deleted}
      - call: deleteFile
        name: Delete the new file
        path: {pid: "{{new_pid}}"}
        expect:
          takes its rows away: {rows: 2}
          brings back the file that it replaced: pm.expect(reply.restored).to.eql([{{pid}}])
      - call: deleteFile
        name: Delete the old file for good
        query: {purge: "true"}
        expect:
          takes its rows away: {rows: 2}
      - call: query
        name: Read the derived dataset
        expect:
          has the right figures:
            rows: [{district: North, total_present: 30, total_marked: 40, percentage: 75.0}]
    folders:
      - name: clean_up
        description: Removes the specs, with their tables.
        steps:
          - call: removePipeline
            name: Remove the pipeline
            expect:
              says so: pm.expect(reply.message).to.include(" has been deleted")
          - call: deleteEvent
            name: Refuse to delete an event in use
            status: 409
            expect:
              names the dataset: pm.expect(reply.message).to.include({{dataset}})
          - call: deleteDataset
            name: Delete the derived dataset
            query: {drop_data: "true"}
            expect:
              says so: pm.expect(reply.message).to.equal("Dataset spec deleted successfully")
          - call: deleteDataset
            name: Delete the ready-made dataset
            path: {name: "{{sent_dataset}}"}
            query: {drop_data: "true"}
            expect:
              says so: pm.expect(reply.message).to.equal("Dataset spec deleted successfully")
          - call: deleteEvent
            name: Delete the event
            query: {drop_data: "true"}
            expect:
              says so: pm.expect(reply.message).to.equal("Event spec deleted successfully")
          - call: deleteDimension
            name: Delete the dimension
            query: {drop_data: "true"}
            expect:
              says so: pm.expect(reply.message).to.equal("Dimension spec deleted successfully")

  - name: sources
    steps:
      - call: createCredentials
        expect:
          shows no secret: pm.expect(pm.response.text()).not.to.include("not-a-real-token")
        save: {credentials: reply.id}
      - call: reviseCredentials
        name: Change a secret
        expect:
          keeps the name: pm.expect(reply.name).to.equal("schools token")
      - call: getCredentials
        name: Show the credentials
        expect:
          names the secrets: pm.expect(reply.secret_names).to.eql(["token"])
      - call: listCredentials
        name: List credentials
        expect:
          has them: pm.expect(reply.data_credentials[0].name).to.equal("schools token")
      - call: listConnectors
        expect:
          has folders: pm.expect(reply.connectors.map(each => each.name)).to.include("folder")
      - call: describeConnector
        expect:
          asks for a path: pm.expect(reply.settings[0].name).to.equal("path")
      - call: createSource
        body:
          name: exports
          source_type: folder
          source_config: {path: /not/allowed, glob: "*.csv"}
          ingestion_name: enrolment
          on_change: replace
        expect:
          is not active yet: pm.expect(reply.status).to.equal("INIT")
        save: {source: reply.id}
      - call: reviseSource
        name: Give it a schedule
        body: {poll_schedule: "0 0 6 * * ?"}
        expect:
          has it: pm.expect(reply.poll_schedule).to.equal("0 0 6 * * ?")
      - call: getSource
        name: Show the source
        query: {expand: 1}
        expect:
          has never been pulled: pm.expect(reply.last_run).to.equal(null)
      - call: listSources
        name: List sources
        expect:
          has it: pm.expect(reply.data_sources[0].name).to.equal("exports")
      - call: validateSource
        name: Validate its config
        body: {}
        expect:
          rejects the path: pm.expect(reply.output.find(field => field.name === "path").errors).to.have.length(1)
      - call: probeTree
        name: Refuse the tree of a folder that is not allowed
        status: 400
        expect:
          names the setting that allows a folder: pm.expect(reply.message).to.include("CUBEMILL_SOURCE_ALLOWED_PATHS")
      - call: probeFile
        name: Refuse a sample from it
        status: 400
        expect:
          names the setting that allows a folder: pm.expect(reply.message).to.include("CUBEMILL_SOURCE_ALLOWED_PATHS")
      - call: activateSource
        name: Refuse to activate it
        status: 400
        expect:
          names the setting that allows a folder: pm.expect(reply.message).to.include("CUBEMILL_SOURCE_ALLOWED_PATHS")
      - call: pullSource
        name: Refuse to pull it
        status: 400
        expect:
          names the setting that allows a folder: pm.expect(reply.message).to.include("CUBEMILL_SOURCE_ALLOWED_PATHS")
      - call: resetSource
        name: Have its next pull start over
        expect:
          does not activate it: pm.expect(reply.status).to.equal("INIT")
      - call: ingestSourceFile
        name: Refuse to fetch a file again
        status: 400
        expect:
          names the setting that allows a folder: pm.expect(reply.message).to.include("CUBEMILL_SOURCE_ALLOWED_PATHS")
      - call: pauseSource
        name: Pause the source
        expect:
          is paused: pm.expect(reply.status).to.equal("PAUSED")
      - call: sourceTotals
        name: Count what it has brought
        query: {aggregate: 1}
        expect:
          is nothing: >-
            pm.expect(reply).to.include({"records": 0, "size": 0})
      - call: sourceFileCounts
        name: Count its files by status
        expect:
          has no failure: pm.expect(reply.metrics.ERROR).to.equal(0)
      - call: listPulls
        name: List its pulls
        expect:
          has none: pm.expect(reply.metrics).to.eql([])
      - call: listPolls
        name: List its polls
        expect:
          has none: pm.expect(reply.metrics).to.eql([])
      - call: listSourceFiles
        name: List its files
        expect:
          has none: pm.expect(reply.metrics).to.eql([])
      - call: listFetches
        name: List the attempts at them
        expect:
          has none: pm.expect(reply.metrics).to.eql([])
      - call: deleteSource
        name: Delete the source
        expect:
          says so: pm.expect(reply.message).to.include("Source deleted")
      - call: deleteCredentials
        name: Delete the credentials
        expect:
          says so: pm.expect(reply.message).to.equal("Credentials deleted")

  - name: sinks
    description: Makes a paused sink for a folder that is not allowed, so nothing is sent.
    steps:
      - call: createSink
        change: {sink_config: {path: /not/allowed}}
        expect:
          is paused: {paused: true, last_run: null}
        save: {sink: reply.id}
      - call: reviseSink
        expect:
          has the new format: {format: parquet}
      - call: getSink
        expect:
          has no next run while it is paused: {next_runs: []}
      - call: listSinks
        expect:
          has it: pm.expect(reply.data_sinks[0].name).to.equal("published")
      - call: sendSink
        name: Refuse to send to a folder that is not allowed
        status: 400
        expect:
          says why: pm.expect(reply.message).to.include("CUBEMILL_SOURCE_ALLOWED_PATHS")
      - call: listSends
        expect:
          has none: {metrics: []}
      - call: deleteSink
        expect:
          says so: pm.expect(reply.message).to.include("Sink deleted")

  - name: extractors
    description: Stores browser steps in two versions. No site is visited.
    steps:
      - call: createExtractor
        name: Store an extractor
        before: |
          pm.collectionVariables.set("extractor", `portal_${Date.now().toString(36)}`);
        expect:
          is version 1: pm.expect(reply.version).to.equal(1)
      - call: listExtractors
        expect:
          has it: pm.expect(reply.extractors.map(each => each.name)).to.include({{extractor}})
      - call: reviseExtractor
        expect:
          is version 2: pm.expect(reply.version).to.equal(2)
      - call: tagExtractor
        name: Tag a version
        expect:
          has the tag: pm.expect(reply.tags).to.eql(["stable"])
      - call: getExtractor
        name: Show the tagged version
        query: {version: stable}
        expect:
          is version 1: pm.expect(reply.version).to.equal(1)
      - call: rollBackExtractor
        name: Roll back
        expect:
          takes the table again: pm.expect(reply.steps[1].action).to.equal("table")
      - call: listExtractorVersions
        name: List its versions
        expect:
          has three: pm.expect(reply.versions.map(each => each.version)).to.eql([3, 2, 1])
      - call: deleteExtractor
        name: Delete the extractor
        expect:
          says so: pm.expect(reply.message).to.equal("Extractor deleted")
