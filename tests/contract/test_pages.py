"""The plain pages that links in comments lead to."""

import httpx


def visit(url):
    return httpx.get(url, timeout=120, trust_env=False)


def test_a_thread_renders_markdown_but_no_script(repo):
    pull = repo.open_pull(title="<Dusk>", approved_by="maintainer")
    pull.comment("<!-- marker -->\n**Lit** <script>x</script>\n\n<details><summary>Jobs</summary></details>")
    page = visit(pull.html_url).text
    for shown in ("&lt;Dusk&gt;", "<strong>Lit</strong> &lt;script>", "<details><summary>Jobs", "approved"):
        assert shown in page
    assert "marker" not in page
    assert pull.html_url in visit(repo.html_url).text


def test_runs_jobs_commits_and_files_have_pages(repo):
    sha = repo.commit({"ops.py": "ADD = 2\n"})
    run = repo.start_run()
    job = run.job("test").finish("failure", log="FAILED test_add\n")
    assert job.html_url in visit(run.html_url).text
    assert "FAILED test_add" in visit(job.html_url).text
    assert "+ADD = 2" in visit(f"{repo.html_url}/commit/{sha}").text
    assert "<h1>widgets</h1>" in visit(f"{repo.html_url}/blob/{sha}/README.md").text


def test_a_private_repository_has_no_pages(github):
    assert visit(github.create_repository("acme/vault", private=True).html_url).status_code == 404
