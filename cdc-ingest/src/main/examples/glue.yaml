# yaml-language-server: $schema=../settings.schema.json
# AWS Glue, with credentials from the AWS SDK's usual places.
source:
  url: postgresql://cdc:${DB_PASSWORD}@db:5432/shop
target:
  warehouse: s3://lake/shop
  catalog:
    type: glue
    client.region: eu-west-1
