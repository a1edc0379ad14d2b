# Builds the examples into OUT with the standard generators, and Debian's gRPC libraries.
#   make python go node java c
# Each becomes the program OUT/LANGUAGE/run.
OUT ?= ../../build/examples
PROTO ?= ../../proto
PYTHON ?= /usr/bin/python3
NODE_PATH ?= $(abspath ../../tests/node_modules)

out = $(abspath $(OUT))/$@
protoc = protoc -I $(PROTO) $(PROTO)/hearsay/v1/*.proto
launcher = printf '\#!/bin/sh\nexec %s "$$@"\n' '$(1)' >$(out)/run && chmod +x $(out)/run

jars = $(foreach name,grpc-api grpc-context grpc-core grpc-netty grpc-protobuf grpc-protobuf-lite grpc-stub guava \
	protobuf perfmark-api geronimo-annotation-1.3-spec netty-buffer netty-codec netty-codec-http netty-codec-http2 \
	netty-common netty-handler netty-resolver netty-transport,/usr/share/java/$(name).jar)
classpath = $(subst $() ,:,$(strip $(jars)))

.PHONY: python go node java c

python:
	mkdir -p $(out)
	$(protoc) --python_out=$(out) --grpc_out=$(out) --plugin=protoc-gen-grpc=$$(command -v grpc_python_plugin)
	$(call launcher,env PYTHONPATH=$(out) $(PYTHON) $(abspath python/watch.py))

go:
	mkdir -p $(out)/src
	$(protoc) --go_out=$(out)/src --go-grpc_out=$(out)/src
	GO111MODULE=off GOPATH=$(out):/usr/share/gocode go build -o $(out)/run go/watch.go

# proto-loader generates the client when the program starts.
node:
	mkdir -p $(out)
	$(call launcher,env NODE_PATH=$(NODE_PATH) HEARSAY_PROTO=$(abspath $(PROTO)) node $(abspath node/watch.js))

java:
	mkdir -p $(out)
	$(protoc) --java_out=$(out) --grpc_out=$(out) --plugin=protoc-gen-grpc=$$(command -v grpc_java_plugin)
	javac -J-XX:TieredStopAtLevel=1 -proc:none -cp $(classpath) -sourcepath $(out) -d $(out) java/Watch.java
	$(call launcher,java -XX:TieredStopAtLevel=1 -cp $(out):$(classpath) Watch)

# Needs libhearsay installed. c/CMakeLists.txt does the same with CMake.
c:
	mkdir -p $(out)
	$(CC) -o $(out)/run c/watch.c $$(pkg-config --cflags --libs hearsay) \
		-Wl,-rpath,$$(pkg-config --variable=libdir hearsay)
