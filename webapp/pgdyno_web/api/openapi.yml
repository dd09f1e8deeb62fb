---
# routes.py adds the paths, and the schemas from the documents' types.
openapi: 3.1.0
info:
  title: pgdyno
  version: "1"
  description: >-
    A request needs a bearer token, of at least its operation's `x-role`.
    Documents may gain keys.
security: [{token: []}]
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    name:
      {name: name, in: path, required: true, schema: &text {type: string}, description: An id or its newest name.}
    trial_id: {name: trial_id, in: path, required: true, schema: &count {type: integer, minimum: 1}}
    file: {name: file, in: path, required: true, schema: *text, description: One of the trial's `files`.}
    log: {name: log, in: path, required: true, schema: {enum: [ansible, worker]}}
    matrix: {name: matrix, in: path, required: true, schema: *text}
    q: {name: q, in: query, schema: *text, description: "Words, such as a name, `#4`, `jit=off` or a verdict."}
    state: {name: state, in: query, schema: *text, description: An experiment's or a trial's state.}
    host: {name: host, in: query, schema: *text, description: A host's name in its inventory.}
    page: {name: page, in: query, schema: *count}
    per_page: {name: per_page, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    sort:
      name: sort
      in: query
      schema: *text
      description: "`id`, `host`, `repeat`, `state`, `stage`, a factor or a metric. A leading `-` reverses it."
    warning: {name: warning, in: query, schema: *text, description: A warning's code.}
    offset:
      name: offset
      in: query
      schema: {type: integer, minimum: 0}
      description: In bytes, such as an earlier `next_offset`. Without it, the end of the log.
    inventory: {name: inventory, in: query, schema: *text, description: The name of an offered inventory.}
    objective: {name: objective, in: query, schema: *text, description: A metric. By default the matrix's.}
    min_gain_pct: {name: min_gain_pct, in: query, schema: {type: number, minimum: 0}}
    accept_risks:
      {name: accept_risks, in: query, schema: &words {type: array, items: *text}, description: Empty accepts none.}
    stock_only:
      {name: stock_only, in: query, schema: &truth {type: boolean}, description: Only what needs no patch may win.}
    limits:
      name: limits
      in: query
      style: form
      explode: true
      schema: {type: object, patternProperties: {'^(min|max)\.\w+$': *text}, additionalProperties: false}
      description: Such as `max.p99_ms=50&min.tps=2000`. Any of these replaces all of the matrix's limits.
    format: {name: format, in: query, schema: *text, description: "An export's format, or for a check `markdown` or `junit`."}
    against: {name: against, in: query, schema: *text, description: An earlier experiment to compare it with.}
    repeats: {name: repeats, in: query, schema: *count}
    time: {name: time, in: query, schema: *text, description: Such as `20m`.}
    changes_only: {name: changes_only, in: query, schema: *truth, description: Only what the advice changes.}
    statements: {name: statements, in: query, schema: *truth, description: "Each statement, and not the objective."}
    servers: {name: servers, in: path, required: true, schema: *text, description: An inventory under `production`.}
    explanation: {name: explanation, in: query, schema: *count, description: "A place among the explanations, from 1."}
    new_within: {name: new_within, in: query, schema: *count, description: A step is new for this many experiments.}
    where: {name: where, in: query, schema: *words, description: "`KEY=VALUE`, to pick among conditions."}
    baseline: {name: baseline, in: query, schema: *words, description: "`KEY=VALUE`, the configuration to judge against."}
    containing: {name: containing, in: query, schema: *text, description: A part of the name.}
    dry_run: {name: dry_run, in: query, schema: *truth, description: "Say what would happen, and change nothing."}
    engine: {name: engine, in: query, schema: {enum: [patched, stock, system], default: patched}}
    pooled: {name: pooled, in: query, schema: *truth, description: Draw on every like experiment too.}
    condition: {name: condition, in: query, schema: *count, description: "A place among the recommendations, from 1."}
    x: {name: x, in: query, schema: *text, description: The heat map's factor across.}
    "y": {name: "y", in: query, schema: *text, description: The heat map's factor down.}
    from: {name: from, in: query, schema: {type: number}, description: In seconds. By default the start.}
    to: {name: to, in: query, schema: {type: number}, description: In seconds. By default the end.}
    buckets:
      name: buckets
      in: query
      schema: {type: integer, minimum: 1, default: 500}
      description: Each gives its lowest and its highest second.
    first: {name: first, in: query, required: true, schema: *text, description: The experiment to compare with.}
    second: {name: second, in: query, schema: *text, description: The experiment to judge.}
    trial: {name: trial, in: query, schema: {type: array, items: *count}}
    experiment:
      name: experiment
      in: query
      schema: *words
      description: Each adds its baseline's median trial. One alone adds those of its best configurations too.
  requestBodies:
    Launch:
      required: true
      content:
        application/yaml: {schema: *text}
        application/json:
          schema:
            type: object
            required: [matrix]
            additionalProperties: false
            properties:
              matrix: {type: [string, object], description: "The YAML text, or the same as an object."}
              inventory: *text
              hosts: *words
              tune: *truth
    Upload:
      required: true
      content:
        multipart/form-data:
          schema:
            type: object
            required: [file]
            properties:
              file:
                type: array
                items: {type: string, contentMediaType: application/octet-stream}
                description: A .zip or a tar archive is unpacked. A name may have directories.
              name: {type: string, description: For the experiment.}
              label: {type: array, items: *text, description: "`KEY=VALUE`, for what the files do not state."}
              objective: *text
              extra_column: {enum: [lag, retries], description: The seventh column of a pgbench log.}
              sampling_rate: {type: number, description: The one that pgbench logged with.}
              decimal: {enum: [point, comma], description: "A CSV's decimal mark, if it is unclear."}
              dry_run: *truth
              into: {type: string, description: The id of an imported experiment to add to.}
              replace: {type: boolean, description: "These settings, logs and labels replace the stored ones."}
