# make deb             dist/segd_VERSION_ARCH.deb
# make check-deploy    all that follow; the last two need root
# make check-start     make run, and the daemon of make deb, each answer a request
# make check-configs   Compose, Kubernetes, systemd and Prometheus, each by its own tools
# make check-rolling   replicas restarted and reloaded behind HAProxy, under load
# make check-image     builds the image, and so the package, and runs it
# make check-fresh     make run, install and test on a bare Debian
.PHONY: deb check-deploy check-start check-configs check-rolling check-image check-fresh

deb: all | build/packages/deb
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/root PREFIX=/usr
	deploy/debian/pack.sh $(BUILD)/deb/root $(or $(DIST),dist)

# Debian has no Kubernetes server, and its Prometheus would start a service on installation.
DEPLOY_TOOLS ?= build/deploy-tools
$(DEPLOY_TOOLS)/bin/promtool: | build/packages/deploy
	micromamba create --yes --quiet --prefix $(abspath $(DEPLOY_TOOLS)) --channel conda-forge \
		kubernetes-server kubernetes-client etcd docker-compose
	cd $(DEPLOY_TOOLS) && apt-get download -qq prometheus && \
		dpkg-deb --extract prometheus_*.deb . && rm prometheus_*.deb && mv usr/bin/prom* bin

check-deploy:
	for check in start configs rolling image fresh; do $(MAKE) check-$$check || exit; done

check-start: all | build/packages/test
	+timeout 10m tests/deploy/start.sh

check-configs: all $(VENV)/test.installed $(DEPLOY_TOOLS)/bin/promtool | build/packages/deploy
	PATH="$(abspath $(DEPLOY_TOOLS))/bin:$$PATH" SEGD_BUILD=$(BUILD) \
		$(VENV)/bin/pytest $(or $(TESTS),tests/deploy)

bench: | build/packages/proxy
check-rolling: all $(VENV)/test.installed | build/packages/proxy
	SEGD_BUILD=$(BUILD) $(VENV)/bin/python -m tests.bench.bench_rolling

build/debian.tar: | build/packages/roots
	mmdebstrap --quiet --variant=minbase --mode=root forky $@

check-image check-fresh: check-%: build/debian.tar
	timeout 1h tests/deploy/$*.sh $<
