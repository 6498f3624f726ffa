# The archives, the Linux packages and their checksums. Run it through `make dist`,
# which sets VERSION and PLATFORMS and gathers the other files in .build/dist-files.
version: 2
project_name: otelcol-codex

snapshot:
  version_template: '{{ trimprefix .Env.VERSION "v" }}'

# One build for each platform, since goreleaser can skip only a whole build.
builds:
  - &build
    id: linux-amd64
    targets: [linux_amd64]
    skip: '{{ not (contains .Env.PLATFORMS "linux/amd64") }}'
    main: ./cmd/otelcol-codex
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Env.VERSION }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: linux-arm64
    targets: [linux_arm64]
    skip: '{{ not (contains .Env.PLATFORMS "linux/arm64") }}'
  - <<: *build
    id: darwin-amd64
    targets: [darwin_amd64]
    skip: '{{ not (contains .Env.PLATFORMS "darwin/amd64") }}'
  - <<: *build
    id: darwin-arm64
    targets: [darwin_arm64]
    skip: '{{ not (contains .Env.PLATFORMS "darwin/arm64") }}'
  - <<: *build
    id: windows-amd64
    targets: [windows_amd64]
    skip: '{{ not (contains .Env.PLATFORMS "windows/amd64") }}'
  - <<: *build
    id: windows-arm64
    targets: [windows_arm64]
    skip: '{{ not (contains .Env.PLATFORMS "windows/arm64") }}'

archives:
  - name_template: "{{ .ProjectName }}_{{ .Env.VERSION }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - {src: .build/dist-files, dst: .}

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ProjectName }}_{{ .Env.VERSION }}_{{ .Os }}_{{ .Arch }}"
    description: Shows what each of OpenAI Codex's subagents did, how it ended and what it cost
    homepage: https://github.com/spawnlink/otelcol-codex
    maintainer: The otelcol-codex authors
    license: Apache-2.0
    section: utils
    contents:
      - {src: .build/dist-files/, dst: /usr/share/doc/otelcol-codex, type: tree}

checksum:
  name_template: checksums.txt
