# yaml-language-server: $schema=../settings.schema.json
# A folder, with the embedded catalog.
source:
  url: postgresql://cdc:${DB_PASSWORD}@db:5432/shop
  exclude: ["*.tmp_*"]
target:
  warehouse: /var/lib/icewake/warehouse
hash-secret: ${HASH_SECRET}
tables:
  public.customers:
    columns: {ssn: drop, email: hash}
  public.orders:
    mode: soft-delete
    partition-by: ["month(created_at)"]
