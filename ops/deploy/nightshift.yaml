# Nightshift's settings, each at its default or with an example.
# NIGHTSHIFT_* variables overrule this file, and flags overrule both.
# `nightshift doctor` checks them.
#
# Every user's nightshift reads this file, so keep secrets out of it: add _file
# to a secret's key, and give the path of a file that only the daemon can read.

## Postgres

# database_file: /etc/nightshift/database
# database: postgres://nightshift@db.example.org/sky?sslmode=verify-full

## Kafka

# brokers: [kafka-1.example.org:9092, kafka-2.example.org:9092]
# topic: nightshift
# group: nightshift
# kafka_tls: false
# kafka_ca: /etc/nightshift/ca.pem
# kafka_cert: /etc/nightshift/client.pem
# kafka_key: /etc/nightshift/client.key
## none, plain, scram-sha-256 or scram-sha-512
# kafka_sasl: none
# kafka_user: nightshift
# kafka_password_file: /etc/nightshift/kafka-password

## Files. Nothing outside the sources is read.

# sources: [/data/frames, "s3://survey/frames", "https://data.sdss.org/sas/dr17"]
# s3_endpoint: https://s3.amazonaws.com
# s3_region: us-east-1
## Take credentials from the AWS role of this machine or pod, in place of keys.
# s3_role: false
# s3_access_key_file: /etc/nightshift/s3-access-key
# s3_secret_key_file: /etc/nightshift/s3-secret-key

## Science

## The survey of a tile that names none: sdss, des, hsc, rubin, or one of surveys.
# survey: sdss
# surveys: []
## A folder from `nightshift dust fetch`, or a HEALPix file. Or else one E(B-V) for all.
# dust: /var/lib/nightshift/sfd
# ebv: 0.02
## The set-up of a convergence map that states none.
# map_galaxy_density: 8.53
# map_shape_noise: 0.29
# map_source_nz: fluri2018
# map_smoothing: 0
## cpu or cuda
# device: cpu

## Service

## Tiles at once; by default one more than the cores.
# workers: 3
## MiB for the tiles in progress; by default 512 a worker.
# memory: 1536
# band_timeout: 30m
# drain_timeout: 25s
## The status page, metrics and health checks, which ask for no password; or off.
# listen: 127.0.0.1:8642
# log_level: info
# log_format: text

## Retraining

## When the daemon retrains, as in a crontab; by default never.
# retrain_schedule: "0 14 * * *"
## The share of the training schedule that a challenger gets.
# retrain_fraction: 1
## Keep the champion's XGBoost model, so that libxgboost is not needed.
# retrain_keep_baseline: false
