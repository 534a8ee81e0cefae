version: 1
scenarios:
  - tool: get_note
    args: {id: n1}
    assertions:
      - {path: text, condition: equals, value: hello}
  - tool: get_note
    args: {id: 5}
    expect: error
workflows:
  - id: read-twice
    steps:
      - tool: get_note
        args: {id: n1}
      - tool: get_note
        args: {id: "$steps[0].result.id"}
