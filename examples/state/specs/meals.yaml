# The midday meals that one school served on one day.
event_name: meals
schema:
  type: object
  properties:
    date: {type: string, format: date}
    school_id: {type: string, pattern: "^[0-9]{5}$"}
    served: {type: integer, minimum: 0}
  required: [date, school_id, served]
key: [date, school_id]
