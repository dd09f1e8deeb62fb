---
# An example to copy: pgdyno run MATRIX -i my-lab.yml. Every pgdyno_ variable is optional.
all:
  vars:
    ansible_user: engineer
    # Root is needed to install packages, and for storage, kernel and crash_test.
    ansible_become: true
    # DBT-2's AppImage: an address with its checksum, or a file on the controller.
    # Without it, `dbt2` must be on each host's PATH.
    pgdyno_dbt2_appimage: dbt2-0.61.7-x86_64.AppImage
    # pgdyno_dbt2_sha256: the 64 digits of the release's .sha256 file
  hosts:
    db1.example.org:
      # Clusters and undo records. It must be empty or absent at first. `storage.device: directory` is here.
      pgdyno_state_dir: /srv/pgdyno
      # Sources and built engines.
      pgdyno_cache_dir: /var/cache/pgdyno
      # The system user that runs PostgreSQL when Ansible is root. It is made if it is missing.
      pgdyno_user: pgdyno
      # The only devices that the lab may format, by the names that matrices use.
      pgdyno_scratch_devices:
        hdd:
          serial: WD-EXAMPLE0001  # Safer than a path: device names move between boots.
          rpm: 7200  # Only if the disk does not report it.
        raid:
          path: /dev/disk/by-id/scsi-EXAMPLE
          battery: true  # Its cache survives a power cut.
          wipe: true  # Whatever is on it may be destroyed.
      # Run by a shell on the controller. It must cut the power without warning, and turn it back on.
      pgdyno_power_cut_command: ipmitool -H db1-bmc.example.org -f ~/.ipmi chassis power cycle
      # The host that generates this host's load.
      pgdyno_driver: load1.example.org
      # Where the server listens for its driver. Defaults: ansible_host, and a free port.
      pgdyno_address: 192.0.2.11
      pgdyno_port: 5499
    db2.example.org:
      # Hosts with the same word here are pooled, whatever their hardware.
      pgdyno_host_kind: old rack
      # The host of a trial's standby. A host cannot have both this and a driver.
      pgdyno_standby: db3.example.org
    db3.example.org:
    load1.example.org:
      # The address that the server admits.
      pgdyno_address: 192.0.2.21
