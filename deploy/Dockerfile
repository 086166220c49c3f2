# From the checkout's top folder: docker build -f deploy/Dockerfile -t sgxperf .
FROM debian:12-slim AS build
WORKDIR /source
COPY scripts/ scripts/
RUN scripts/install-packages native python bpf \
    && apt-get install -y --no-install-recommends ca-certificates make
COPY . .
RUN python3 -m venv /opt/sgxperf && /opt/sgxperf/bin/pip install --no-cache-dir .

FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 libbpf1 libdw1 libsqlite3-0 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/sgxperf /opt/sgxperf
ENV PATH=/opt/sgxperf/bin:$PATH
EXPOSE 9817
ENTRYPOINT ["sgxperf"]
CMD ["monitor", "--sample-syscalls=25"]
