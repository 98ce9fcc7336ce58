# yaml-language-server: $schema=../settings.schema.json
# A Hive Metastore, version 4 or later.
source:
  url: postgresql://cdc:${DB_PASSWORD}@db:5432/shop
target:
  warehouse: s3://lake/shop
  catalog:
    type: hive
    uri: thrift://metastore:9083
    table-default.engine.hive.lock-enabled: false
    client.region: eu-west-1
