# A monthly register as a block office keeps it. Each filled cell under a day becomes one row.
event_name: register
schema:
  type: object
  properties:
    block: {type: string}
    district: {type: string}
    school_id: {type: string, pattern: "^[0-9]{5}$"}
    date: {type: string, format: date}
    present: {type: integer, minimum: 0}
  required: [block, district, school_id, date, present]
key: [school_id, date]
read:
  cells: {block: B2}
  unpivot: {names_to: date, values_to: present}
