"""The example lab: a QEMU guest with real disk controllers, whose power can be cut."""
