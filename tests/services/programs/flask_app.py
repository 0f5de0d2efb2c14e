import uuid

from flask import Flask, jsonify, request
from newsroom import crew, tell


def create_app():
    app = Flask(__name__)

    @app.post("/stories")
    def write():
        tell("/orders", str(uuid.uuid4()))
        return jsonify(crew().kickoff(inputs={"topic": request.json["topic"]}).raw)

    return app
