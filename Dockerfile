# docker build --target cpu -t nightshift:cpu .
# docker build --target cuda -t nightshift:cuda .

FROM golang:1.27-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make install DESTDIR=/out PREFIX=/usr/local

FROM nvidia/cuda:13.0.2-cudnn-runtime-ubuntu24.04 AS cuda
RUN --mount=source=ops/deploy/image,target=/image sh /image
COPY --from=build /out/usr/local /usr/local
ENV NIGHTSHIFT_DEVICE=cuda
USER 10001
WORKDIR /var/lib/nightshift
ENTRYPOINT ["nightshift"]
CMD ["serve"]

FROM debian:trixie-slim AS cpu
RUN --mount=source=ops/deploy/image,target=/image sh /image
COPY --from=build /out/usr/local /usr/local
USER 10001
WORKDIR /var/lib/nightshift
ENTRYPOINT ["nightshift"]
CMD ["serve"]
