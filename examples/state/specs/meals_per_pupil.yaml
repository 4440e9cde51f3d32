# Meals for each pupil present, by financial year. The two events are summed apart, and their rows are never paired.
dataset_name: meals_per_pupil
from: [attendance, meals]
join: [{dimension: school, using: school_id}]
year_starts: 4
group_by: [{year: date}, district]
measures:
  present: {sum: attendance.present}
  served: {sum: meals.served}
  per_pupil: {formula: "round(served / present, 2)"}
