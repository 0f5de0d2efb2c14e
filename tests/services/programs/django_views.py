from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.urls import path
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


urlpatterns = [path("form", form), path("plain", form), path("rest/<int:number>", Stories.as_view())]
