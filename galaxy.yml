---
namespace: pgdyno
name: lab
version: 0.1.0
description: Builds PostgreSQL engines, sets up storage, and runs benchmark trials on a lab's hosts
readme: README.md
authors: [pgdyno maintainers]
license: [PostgreSQL]
repository: ""
tags: [database, linux, postgresql]
build_ignore: [".*", "*.tar.gz", "*.toml", "*.lock", "*__pycache__", Makefile, ansible.cfg, hatch_build.py, benchmarks,
               build, dist, inventories, reports, src, tests, webapp]
