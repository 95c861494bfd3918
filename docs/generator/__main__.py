from docs.generator import outdated

for page, text in outdated().items():
    page.write_text(text, encoding="utf-8")
    print(f"Wrote docs/{page.name}")
