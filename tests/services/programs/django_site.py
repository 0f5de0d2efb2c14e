"""A Django site's settings. As a script, it sends each view a request."""

import os

SECRET_KEY = "only-for-this-test"
ROOT_URLCONF = "django_views"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes"]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
ALLOWED_HOSTS = ["testserver"]

if __name__ == "__main__":
    import asyncio

    import httpx
    from django.core.asgi import get_asgi_application
    from django.core.files.uploadedfile import SimpleUploadedFile
    from django.core.wsgi import get_wsgi_application
    from django.test import RequestFactory

    os.environ["DJANGO_SETTINGS_MODULE"] = "django_site"
    site, requests = get_wsgi_application(), RequestFactory(HTTP_COOKIE="sessionid=c00kie-Of-The-Visitor")
    form = {"topic": "tidés", "password": "hunter2-hunter2", "notes": SimpleUploadedFile("notes.txt", b"The moon.")}
    for request in (
        requests.post("/form?tone=dry", form),
        requests.post("/plain", "topic=tides&password=hunter2-hunter2", "application/x-www-form-urlencoded"),
        requests.post("/rest/7", {"topic": "tides"}, "application/json"),
    ):
        assert site(request.environ, lambda *_: None).status_code == 200

    client = httpx.AsyncClient(transport=httpx.ASGITransport(get_asgi_application()), base_url="http://testserver")
    for page in ("awaiting", "drafts/7", "bridging"):
        asyncio.run(client.post(page, json={"topic": "tides"})).raise_for_status()
