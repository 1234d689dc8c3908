# All that is about your table. Only data.path and data.target are required; docs/settings.md lists every key.
data:
  path: data/example_churn.csv  # simulated customers; paths start at the project folder
  target: churn
  positive: yes                 # default: the true-like label, else the rarer one
  id: customer_id               # carried into predictions, never a feature
  drop: []                      # such as columns known only after the outcome
  categorical: []               # number-like columns that are codes
  text: []                      # free text is found by itself; this names more

split:                          # what you leave unset is chosen from the table
  test_share: 0.2
  # time: COLUMN                # test on the latest rows; false for never
  # group: COLUMN               # keep each customer on one side; false for never

decision:
  # What each outcome is worth to you. Remove the line and no money appears.
  # It can depend on the row: true_positive: {column: customer_value, times: 0.3, plus: -9}
  payoff: {true_positive: 41, false_positive: -9, false_negative: 0, true_negative: 0}
  capacity: 0.25                # the largest share that can be acted on
  population: 200000            # state counts and money for a base of this size too
  currency: "£"

words:                          # how the report speaks of your rows
  action: Contact
  row: customer
  positives: churners
