# Read by scripts/release, which fills dist/stage.
name: ggufs
version: ${VERSION}
arch: ${ARCH}
maintainer: The ggufs authors
description: Read the tensors of a quantized model as plain files
section: science
license: MIT
depends: [fuse3]
umask: 0o022
contents:
  - {src: dist/stage/ggufs, dst: /usr/bin/ggufs}
  - {src: /usr/bin/ggufs, dst: /usr/sbin/mount.ggufs, type: symlink}
  - {src: dist/stage/ggufs.1.gz, dst: /usr/share/man/man1/ggufs.1.gz}
  - {src: dist/stage/completions/ggufs.bash, dst: /usr/share/bash-completion/completions/ggufs}
  - {src: dist/stage/completions/ggufs.zsh, dst: /usr/share/zsh/vendor-completions/_ggufs}
  - {src: dist/stage/completions/ggufs.fish, dst: /usr/share/fish/vendor_completions.d/ggufs.fish}
  - {src: dist/stage/ggufs@.service, dst: /usr/lib/systemd/system/ggufs@.service}
  - {src: dist/stage/LICENSE, dst: /usr/share/doc/ggufs/copyright}
  - {src: dist/stage/README.md, dst: /usr/share/doc/ggufs/README.md}
  - {src: dist/stage/config.example.toml, dst: /usr/share/doc/ggufs/config.example.toml}
  - {src: dist/stage/docs, dst: /usr/share/doc/ggufs/docs, type: tree}
