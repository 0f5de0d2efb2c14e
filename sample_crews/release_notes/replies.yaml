# The scripted model. The first rule that fits a request answers it, so an edited context changes what follows.

- when: [Announce the release, Breaking]
  text: Version 2.4 is out, with CSV export and correct time zones; before you upgrade, change --out to --output.
  seconds: 0.6
- when: [Announce the release, CSV]
  text: Version 2.4 is out, with CSV export and correct time zones.
  seconds: 0.6
- when: Announce the release
  text: A new version is out.

- when: [Write the release notes, Upgrade step]
  text: |-
    # Version 2.4

    ## Breaking
    - `--out` is now `--output`. Change it in your scripts.

    ## Better
    - Reports can be exported as CSV.
    - Dates in reports follow your time zone.
  seconds: 1.2
- when: [Write the release notes, CSV]
  text: |-
    # Version 2.4

    - Reports can be exported as CSV.
    - Dates in reports follow your time zone.
  seconds: 1
- when: Write the release notes
  text: This version has no changes that users will notice.

- when: [breaks existing users, --output]
  text: "Renaming --out breaks scripts that use it. Upgrade step: write --output instead."
  seconds: 0.6
- when: breaks existing users
  text: Nothing breaks.

- when: [List the commits, "feat: export"]
  text: |-
    New: reports can be exported as CSV.
    Fixed: dates in reports ignored the time zone.
    Changed: --out is renamed to --output.
  seconds: 0.8
- when: List the commits
  unless: read_commits
  tool_calls: [{name: read_commits, arguments: {version: "2.4"}}]
  seconds: 0.3

- text: I found nothing to work from.
