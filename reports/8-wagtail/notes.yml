---
title: Tuning a content management system from its traffic
question: >-
  From a minute of an application's captured traffic, how much faster does the tuner make it than its own schema with
  pgtune's rules?
findings:
  - >-
    Wagtail's visitors get 1.18 times the throughput (1.15 to 1.21), mostly from a GIN index for its search. Its editors
    get 1.05 times (1.01 to 1.09). Their gain on PostgreSQL's defaults is not significant, so no change is advised for
    them.
  - >-
    The gain depends on the traffic. Here 15% of the visitors' requests are searches, most of them for words that the
    random text is made of, and so for words that many pages have. No other application was tuned.
  - >-
    The application is Wagtail 7.4's bakerydemo, by Torchbox and contributors, with 42 MB of its own random data, which
    fits in memory. Its requests came from a script of ours, and its statements are replayed at full speed.
metrics: [mean_ms]
