# An event: one class's attendance on one day.
event_name: attendance
schema:
  type: object
  properties:
    date: {type: string, format: date}
    school_id: {type: string, pattern: "^[0-9]{5}$"}
    grade: {type: integer, minimum: 1, maximum: 12}
    enrolled: {type: integer, minimum: 0}
    present: {type: integer, minimum: 0}
  required: [date, school_id, grade, enrolled, present]
# A row that is sent again replaces the earlier one, so a correction is never counted twice.
key: [date, school_id, grade]
# What the schema cannot say, as it concerns two fields.
rules:
  - check: present <= enrolled
