import asyncio
import json

from asgiref.sync import async_to_sync, sync_to_async
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.urls import path
from django.views import View
from kit import crew
from rest_framework.response import Response
from rest_framework.views import APIView


def form(request):
    notes = [file.read().decode() for file in request.FILES.values()]
    topic = f"{request.POST['topic']} {request.GET.get('tone')} {notes} {request.user}"
    answer = crew().kickoff({"topic": topic}).raw
    messages.success(request, "Written.")
    return HttpResponse(answer)


class Ada:
    def authenticate(self, request):
        return User(id=3, username="ada", password="hunter2-hunter2"), None


class Stories(APIView):
    authentication_classes = (Ada,)

    def post(self, request, number):
        topic = f"{request.data['topic']} {self.kwargs['number']} {self.request.user.username}"
        return Response(crew().kickoff({"topic": topic}).raw)


def bridging(request):
    return HttpResponse(async_to_sync(asyncio.to_thread)(crew().kickoff, json.loads(request.body)).raw)


async def awaiting(request):
    topic = f"{json.loads(request.body)['topic']} {await request.auser()} {await request.session.aget('tone')}"
    return HttpResponse((await sync_to_async(crew().kickoff)({"topic": topic})).raw)


class Drafts(View):
    async def post(self, request, number):
        topic = f"{json.loads(request.body)['topic']} {number}"
        return HttpResponse((await asyncio.to_thread(crew().kickoff, {"topic": topic})).raw)


urlpatterns = [path("form", form), path("plain", form), path("rest/<int:number>", Stories.as_view())]
urlpatterns += [path("bridging", bridging), path("awaiting", awaiting), path("drafts/<int:number>", Drafts.as_view())]
