---
pgdyno_packages_needs: []
pgdyno_packages_extra: {}
pgdyno_packages_required: true
