# The register of schools. A school that moves gets a second row, so that its past stays with its old district.
dimension_name: school
schema:
  type: object
  properties:
    school_id: {type: string, pattern: "^[0-9]{5}$"}
    school_name: {type: string}
    district: {type: string}
    valid_from: {type: string, format: date}
  required: [school_id, school_name, district]
key: [school_id]
history: {from: valid_from}
