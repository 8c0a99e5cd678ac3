"""Add the files at the root that the manual links to, which the plugin same-dir leaves out."""

from mkdocs.structure.files import File


def on_files(files, config):
    """MkDocs calls this once it has listed the files."""
    for name in ('CHANGELOG.rst', 'LICENSE'):
        files.append(File.generated(config, name, abs_src_path=f'{config.docs_dir}/{name}'))
    return files
