# The server, with the Workers' toolchain for its bubblewrap sandboxes. See docs/deployment.md.
FROM docker.io/library/debian:bookworm-slim
COPY scripts/install.sh /tmp/
RUN bash -c 'source /tmp/install.sh && install_packages "${TOOLCHAIN[@]}" \
        "program tini tini" "program update-ca-certificates ca-certificates"' \
    && rm -rf /var/lib/apt/lists/* /tmp/install.sh \
    && useradd --uid 10001 --create-home hiclaw \
    && install -d -o hiclaw -g hiclaw -m 700 /data \
    && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH
WORKDIR /opt/source
COPY requirements.txt ./
RUN pip install --quiet --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md requirements-dev.txt ./
COPY src src
RUN pip install --quiet --no-cache-dir --constraint requirements-dev.txt ".[e2ee,kubernetes,postgres,s3,traces]"

USER 10001
WORKDIR /data
ENV HICLAW_DATA_DIR=/data HICLAW_HOST=0.0.0.0
VOLUME /data
EXPOSE 18080
ENTRYPOINT ["tini", "--", "hiclaw"]
CMD ["up"]
