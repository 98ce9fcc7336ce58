# The project's tests do not build or run this image.
#   mvn -DskipTests package && docker build -t icewake cdc-ingest
#   docker run -e DB_PASSWORD -v "$PWD/icewake.yaml:/data/icewake.yaml" -v icewake:/data icewake
FROM eclipse-temurin:25-jre AS unpack
COPY target/icewake-*.tar.gz /tmp/icewake.tar.gz
RUN mkdir /opt/icewake && tar -xzf /tmp/icewake.tar.gz -C /opt/icewake --strip-components=1

FROM eclipse-temurin:25-jre
COPY --from=unpack /opt/icewake /opt/icewake
RUN useradd --system --uid 10001 icewake && install -d -o icewake /data
USER 10001
WORKDIR /data
ENTRYPOINT ["/opt/icewake/bin/icewake"]
CMD ["run"]
