# yaml-language-server: $schema=../settings.schema.json
# A JDBC catalog in PostgreSQL, on an S3-compatible store such as MinIO.
source:
  url: postgresql://cdc:${DB_PASSWORD}@db:5432/shop
target:
  warehouse: s3://lake/shop
  catalog:
    type: jdbc
    uri: jdbc:postgresql://catalog-db:5432/iceberg
    jdbc.user: icewake
    jdbc.password: ${CATALOG_PASSWORD}
    client.region: us-east-1
    s3.endpoint: https://minio.example.com
    s3.path-style-access: true
    s3.access-key-id: ${S3_KEY}
    s3.secret-access-key: ${S3_SECRET}
