# What the scripted model says. The first rule that fits is used.
#
# The researcher quotes an export rate from the top of a long page, and misses the note at its foot. To mend that, tell
# the research task to "check the footnotes", and reload.
price: {input: 2.50, cached: 1.25, output: 10.00}
window: 128000
rules:
  - when: Take the facts about the site
    seconds: 0.6
    text: >-
      {"customer": "the garden centre", "kind": "commercial", "district": "TA3", "roof_m2": 760, "facing": "south",
      "pitch": 15, "meter": "GC-2041"}

  - agent: Grid Engineer
    seconds: 1.2
    text: >-
      A roof of 760 square metres will carry far more than the 11 kW that may be connected to a three-phase supply
      without asking, so the network operator has to agree first, under G99. It has 45 working days to make an offer,
      and nothing should be ordered before then. Rural substations around Taunton are often near their limit, so the
      offer may cap what the site can export, or ask for a contribution to reinforcement. Allow three months.

  # The survey crew

  - agent: Site Researcher
    turn: 1
    seconds: 0.5
    tool_calls: [{name: search, arguments: {query: meter yield tariffs}}]
  - agent: Site Researcher
    turn: 2
    seconds: 0.5
    tool_calls: [{name: read_page, arguments: {page: tariffs/business}}]
  - agent: Site Researcher
    turn: 3
    seconds: 0.7
    tool_calls: [{name: read_page, arguments: {page: meters/GC-2041}}]
  - agent: Site Researcher
    turn: 4
    seconds: 0.9
    tool_calls: [{name: read_page, arguments: {page: yield/south-west}}]
  - agent: Site Researcher
    turn: 5
    seconds: 1.1
    tool_calls: [{name: read_page, arguments: {page: tariffs/business}}]

  - agent: Site Researcher
    when: footnotes
    seconds: 2.5
    text:
      - &consumption >
        ## Consumption

        The site used 151,712 kWh in 2025, and 108,648 kWh of that fell between 07:00 and 19:00 (meters/GC-2041). Use is
        highest in January and lowest in July, but even a summer day takes some 250 kWh in daylight, and weekends are
        busier than weekdays. That suits solar better than an office would. Matched half-hour by half-hour against a
        south-facing array of 100 to 130 kWp, the site would use 55% of what it made and export the rest.


        Six days in July are estimated, because the meter was offline. They are too few to change the result. The supply
        is three-phase, with an agreed capacity of 138 kVA.
      - &yield >
        ## Yield

        A roof in TA3 that faces south at 15 degrees makes 950 kWh a year for each kWp, after losses
        (yield/south-west). Summer gives 370 kWh of that and winter only 95 kWh. The table assumes no shade, which agrees
        with the enquiry, and does not allow for panels losing about 0.4% of their output a year.
      - &import >
        ## Tariffs

        A business in the South West that uses 100 to 250 MWh pays a day rate of 24.6p a kWh on a 24-month contract
        (tariffs/business). Solar displaces daytime use, so that is the rate that matters. It does not reduce the
        standing charge or the capacity charge.
      - >-
        Exports earn 4.1p a kWh on Export Standard. The better rate at the top of the page closed to new customers on
        31 March 2025 (tariffs/business, note 1).
  - agent: Site Researcher
    seconds: 2.5
    text:
      - *consumption
      - *yield
      - *import
      - Exports earn 15.0p a kWh on Export Plus, fixed for five years, for systems of up to 150 kWp (tariffs/business).

  - agent: Energy Analyst
    when: 4.1p
    seconds: 2
    text:
      - "**A system of 120 kWp costs £118,800, saves £17,527 a year, and pays back in 6.8 years.**"
      - &working >
        ## Working

        1. The roof has 760 square metres, and each kWp needs 6.3, so it holds 120 kWp. At £990 each, that is £118,800.

        2. Each kWp makes 950 kWh a year here, so the system makes 114,000 kWh, three quarters of what the site uses.

        3. The site uses 55% of that as it is made, which is 62,700 kWh. At 24.6p, it avoids buying £15,424 of power.
      - >
        4. The other 51,300 kWh are exported. At 4.1p, they earn £2,103.

        5. Together that is £17,527 a year, and £118,800 divided by £17,527 is 6.8 years.
      - &limits >
        ## What is left out

        This is a simple payback at today's rates. It leaves out maintenance, a new inverter after about twelve years,
        the slow loss of output, tax relief and any change in prices. A smaller array would use more of its own power,
        but scaffolding and the connection cost the same, so it would do little better.
  - agent: Energy Analyst
    seconds: 2
    text:
      - "**A system of 120 kWp costs £118,800, saves £23,119 a year, and pays back in 5.1 years.**"
      - *working
      - >
        4. The other 51,300 kWh are exported. At 15.0p, they earn £7,695.

        5. Together that is £23,119 a year, and £118,800 divided by £23,119 is 5.1 years.
      - *limits

  # The proposal crew. It runs twice, since the first draft is sent back.

  - agent: Bid Manager
    turn: 1
    when: [6.8 years, None yet]
    seconds: 0.8
    tool_calls:
      - name: delegate_work_to_coworker
        arguments:
          coworker: Proposal Writer
          task: Write a proposal of one page for the garden centre's board.
          context: 120 kWp for £118,800. It makes 114,000 kWh, saves £17,527 a year and pays back in 6.8 years.
  - agent: Bid Manager
    turn: 1
    when: None yet
    seconds: 0.8
    tool_calls:
      - name: delegate_work_to_coworker
        arguments:
          coworker: Proposal Writer
          task: Write a proposal of one page for the garden centre's board.
          context: 120 kWp for £118,800. It makes 114,000 kWh, saves £23,119 a year and pays back in 5.1 years.
  - agent: Bid Manager
    turn: 1
    when: 6.8 years
    seconds: 0.8
    tool_calls:
      - name: delegate_work_to_coworker
        arguments:
          coworker: Proposal Writer
          task: &again Write the proposal again, and say that the network operator has to agree first, under G99.
          context: 120 kWp for £118,800, saving £17,527 a year, paid back in 6.8 years. An offer takes 45 working days.
  - agent: Bid Manager
    turn: 1
    seconds: 0.8
    tool_calls:
      - name: delegate_work_to_coworker
        arguments:
          coworker: Proposal Writer
          task: *again
          context: 120 kWp for £118,800, saving £23,119 a year, paid back in 5.1 years. An offer takes 45 working days.
  - agent: Bid Manager
    turn: 2
    seconds: 0.6
    tool_calls:
      - name: ask_question_to_coworker
        arguments:
          coworker: Claims Checker
          question: May we state the saving and the payback as plain figures?
          context: They come from our survey, at today's rates, and the draft says that they are estimates.

  - agent: Claims Checker
    seconds: 0.8
    text: >-
      Yes, as long as the same page says that they are estimates at today's rates and lists what they leave out. Do not
      use the word "guaranteed" for anything but the warranties. I have not checked the rates themselves.

  - agent: Proposal Writer
    when: [6.8 years, G99]
    seconds: 2.5
    text: &second_right
      - &title "# Solar power for the garden centre"
      - &summary_right >
        We propose a system of **120 kWp** on the main roof, for **£118,800** before VAT. We estimate that it will save
        **£17,527 a year** and pay for itself in **6.8 years**. That is longer than the six years that your board allows.
      - &why >
        ## Why your site suits it

        You are open every day, and busiest when the sun is up, so you can use much of the power as it is made. The roof
        faces south, nothing shades it, and its steel sheets take clamps without being drilled. In an average year the
        panels will make 114,000 kWh, about three quarters of what you used in 2025. A little over half of that will run
        your lights, pumps and kitchen. The rest will be sold to the grid, mostly on summer afternoons.
      - &price >
        ## What the price covers

        - The panels, two inverters, the mounting and all cables, with a 25-year warranty on the panels' output.

        - A structural check of the roof, scaffolding, and the application to the network operator.

        - An export meter, and a display for the cafe that shows what the roof is making.

        - Our workmanship, for ten years.
      - &permission >
        ## What could delay it

        The network operator has to agree before a system of this size is connected, under a rule called G99. It has 45
        working days to answer, and may limit what you can export. We will order nothing until you have seen its offer,
        and you may withdraw at no cost if the offer changes these figures.
      - &closing >
        ## What these figures assume

        They are estimates, from your own meter readings and today's rates. They leave out maintenance, tax relief and
        any change in the price of electricity. Expect to replace the inverters once, after about twelve years.


        ## Next steps

        If the board agrees, we will survey the roof within two weeks. The work itself takes about three weeks, and you
        can stay open throughout: we need the power off for only one morning, before opening time.
  - agent: Proposal Writer
    when: 6.8 years
    seconds: 2.5
    text: &first_right [*title, *summary_right, *why, *price, *closing]
  - agent: Proposal Writer
    when: G99
    seconds: 2.5
    text: &second
      - *title
      - &summary >
        We propose a system of **120 kWp** on the main roof, for **£118,800** before VAT. We estimate that it will save
        **£23,119 a year** and pay for itself in **5.1 years**, comfortably inside the six years that your board allows.
      - *why
      - *price
      - *permission
      - *closing
  - agent: Proposal Writer
    seconds: 2.5
    text: &first
      - *title
      - *summary
      - >
        ## A good roof in the right place

        Few buildings are better placed than yours. With a clear southern aspect and customers seven days a week, it
        should generate 114,000 kWh annually, and the business will consume the larger part on the spot. Whatever is
        left over goes to the grid and earns an income.
      - *price
      - *closing

  - {agent: Bid Manager, when: [6.8 years, None yet], seconds: 1.5, text: *first_right}
  - {agent: Bid Manager, when: 6.8 years, seconds: 1.5, text: *second_right}
  - {agent: Bid Manager, when: None yet, seconds: 1.5, text: *first}
  - {agent: Bid Manager, seconds: 1.5, text: *second}

  # The review

  - when: [You sign off proposals, G99]
    seconds: 0.4
    text: APPROVED
  - when: You sign off proposals
    seconds: 0.6
    text: "REVISE: it doesn't say that the network operator has to agree first, or how long that takes."
