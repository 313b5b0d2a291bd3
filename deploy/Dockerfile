FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock LICENSE-APACHE LICENSE-MIT ./
COPY crates crates
RUN cargo build --release --locked -p damda && strip target/release/damda

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates ffmpeg tzdata \
        tesseract-ocr tesseract-ocr-kor \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system damda \
    && install -d -o damda -m 700 /data /models
COPY --from=build /source/target/release/damda /usr/local/bin/
ENV DAMDA_HOME=/data HF_HOME=/models
USER damda
EXPOSE 7878
ENTRYPOINT ["damda"]
CMD ["serve", "--listen", "0.0.0.0:7878"]
