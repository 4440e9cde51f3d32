# Attendance by financial year and quarter, which begin in April.
dataset_name: attendance_by_quarter
from: attendance
join: [{dimension: school, using: school_id}]
year_starts: 4
group_by: [{year: date}, {quarter: date}, district]
measures:
  enrolled: {sum: enrolled}
  present: {sum: present}
  percentage: {formula: "round(100 * present / enrolled, 1)"}
  median_present: {median: present}
