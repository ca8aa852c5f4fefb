FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /solrgate ./cmd/solrgate
# audit and reindex need a temporary folder.
RUN mkdir /skeleton && mkdir -m 1777 /skeleton/tmp

FROM scratch
COPY --from=build /skeleton/ /
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /solrgate /usr/local/bin/solrgate
USER 65532:65532
ENV PATH=/usr/local/bin SOLRGATE_LISTEN=0.0.0.0:8980 SOLRGATE_ADMIN_LISTEN=0.0.0.0:8981
EXPOSE 8980 8981
HEALTHCHECK --interval=10s --timeout=6s CMD ["solrgate", "health"]
ENTRYPOINT ["solrgate"]
CMD ["serve"]
