# The scripted model. The first rule that fits a request answers it.

- when: [incident review, We are sorry]
  text: >-
    Deploy v212 shrank the database pool, and half of all checkouts failed from 14:06. Customers were told.
    Action: load-test every change to the pool.
  seconds: 1
- when: incident review
  text: "Customers were not notified. Action: alert on the error rate after each deploy."
  seconds: 0.6

- when: notice to customers
  text: Since 14:06 some checkouts have been failing. We are sorry, and we are rolling back the change that caused it.
  seconds: 0.8

- when: [likely cause, Half of, v212]
  text: SEV1. The failures began a minute after v212 shrank the database pool.
  seconds: 0.6
- when: [likely cause, Half of]
  text: SEV1. The cause is not known yet.
- when: likely cause
  text: SEV3. There is no sign that many requests failed.

- when: [error rate, 4 of 8]
  text: Half of the requests failed (4 of 8), starting at 14:06.
  seconds: 1
- when: error rate
  unless: count_errors
  tool_calls: [{name: count_errors, arguments: {service: checkout}}]
  seconds: 0.4

- when: [was deployed, v212]
  text: "One deploy, at 14:05: v212, which shrank the database pool."
  seconds: 0.7
- when: was deployed
  unless: recent_deploys
  tool_calls: [{name: recent_deploys, arguments: {service: checkout}}]
  seconds: 0.5

- text: I found nothing to work from.
