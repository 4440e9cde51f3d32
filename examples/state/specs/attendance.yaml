# One school's attendance on one day. Every school must report on every working day.
event_name: attendance
schema:
  type: object
  properties:
    date: {type: string, format: date}
    school_id: {type: string, pattern: "^[0-9]{5}$"}
    enrolled: {type: integer, minimum: 0}
    present: {type: integer, minimum: 0}
  required: [date, school_id, enrolled, present]
key: [date, school_id]
rules:
  - check: present <= enrolled
expect:
  from: school
  weekdays: [1, 2, 3, 4, 5, 6]
  until: 2025-04-02  # where the example's data ends
