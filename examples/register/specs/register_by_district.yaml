dataset_name: register_by_district
from: register
group_by: [{month: date}, district]
measures:
  schools: {count_distinct: school_id}
  present: {sum: present}
