# A dataset on a dataset: the schools' figures, rolled up to their districts.
dataset_name: attendance_by_district
from: attendance_by_school
group_by: [month, district]
measures:
  schools: {count: "*"}
  enrolled: {sum: enrolled}
  present: {sum: present}
  percentage: {percent: [present, enrolled]}
