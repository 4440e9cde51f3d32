# A dataset: each school's attendance by month.
dataset_name: attendance_by_school
from: attendance
join: [{dimension: school, using: school_id}]
group_by: [{month: date}, district, school_id, school_name]
measures:
  enrolled: {sum: enrolled}
  present: {sum: present}
  percentage: {percent: [present, enrolled]}
