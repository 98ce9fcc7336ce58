# yaml-language-server: $schema=../settings.schema.json
# A REST catalog with OAuth2 client credentials, on S3.
source:
  url: postgresql://cdc:${DB_PASSWORD}@db:5432/shop
target:
  warehouse: s3://lake/shop
  catalog:
    type: rest
    uri: https://catalog.example.com
    oauth2-server-uri: https://login.example.com/oauth/token
    credential: ${CLIENT_ID}:${CLIENT_SECRET}   # or token: ${CATALOG_TOKEN}
    client.region: eu-west-1
