---
pgdyno_configure_request: >-
  {{ pgdyno_configure_found.report.machine | combine(pgdyno_configure_machine) | dict2items
     | selectattr('value') | items2dict }}
pgdyno_configure_flags: >-
  {{ pgdyno_configure_request.items() | map('join', '=') | map('regex_replace', '^disk_size', 'disk-size')
     | map('regex_replace', '^patched=.*', 'patched') | map('regex_replace', '^', '--') }}
pgdyno_configure_answer: >-
  {{ pgdyno_configure_served.json if pgdyno_configure_url else pgdyno_configure_printed.stdout | from_json }}
