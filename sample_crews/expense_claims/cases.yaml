- name: train
  inputs: {claim: C-101}
  expect: '"103.50" in result'
- name: minibar
  inputs: {claim: C-102}
  expect:
    - '"120.00" in result'
    - judge: It says why a receipt is not paid.
- name: london
  inputs: {claim: C-103}
  expect:
    - '"300.00" in result'
    - '"euro_rate" in tools'
