# A dimension: the register of schools, which says where each one is.
dimension_name: school
schema:
  type: object
  properties:
    school_id: {type: string, pattern: "^[0-9]{5}$"}
    school_name: {type: string}
    district: {type: string}
  required: [school_id, school_name, district]
key: [school_id]
