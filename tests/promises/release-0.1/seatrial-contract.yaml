# What a consumer of this server relies on. `seatrial contract validate` checks it.
# Delete each tool, parameter and field that you do not use: a change to it then passes.
version: 1
server:
  name: scripted
tools:
  get_note:
    description: Read one note by its id.
    sends:
      type: object
      properties:
        id:
          type: string
      required:
        - id
    reads:
      type: object
      properties:
        text:
          type: string
      required:
        - text
