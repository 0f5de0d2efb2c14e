research:
  description: >
    Research the site of {customer} in {district}. Read meter {meter} for a full year, find the yield of a roof
    that faces {facing} at {pitch} degrees, and find the import and export rates for a business there.
  expected_output: >
    Notes under the headings Consumption, Yield and Tariffs, with the source of each figure.
  agent: researcher

size_system:
  description: >
    Size a system for a roof of {roof_m2} square metres. Allow 6.3 square metres and £990 for each kWp.
    Work out the yearly generation, the yearly saving and the simple payback.
  expected_output: >
    The size, the price and the payback, and then the working.
  agent: analyst
  context: [research]
